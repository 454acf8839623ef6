"""The public corpora that can be named in place of a file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from maskestra.corpora import (
    ami,
    casino,
    constitution,
    dailydialog,
    dialsum,
    discourse,
    persuasion,
    piped,
    scotus,
    sgd,
    talkmoves,
)
from maskestra.dialogue import Dialogue
from maskestra.formats.references import Reference


@dataclass(frozen=True)
class Entry:
    """A corpus: whose it is, where it comes from, and how it is converted."""

    about: str
    makers: str
    terms: str
    repository: str  # on GitHub
    commit: str
    folder: str  # the part of the repository that the converters are given
    files: Sequence[str]  # patterns of the files in it that they read
    checksum: str  # of those files at that commit, from `archive.checksum_of`
    megabytes: int | None = None  # about the size of the whole repository's archive
    dialogues: Callable[[Path], Iterable[tuple[str, Dialogue]]] | None = None  # with its split
    references: Callable[[Path], Iterable[Reference]] | None = None
    cites: str | None = None  # the entry that holds the texts of its references


CATALOGUE = {
    "swda": Entry(
        about="Switchboard phone calls with 41 acts",
        makers="Godfrey et al. 1992; acts by Jurafsky et al. 1997; this edition by Nathan Duran",
        terms="GPL-3.0 (the repository)",
        repository="NathanDuran/Switchboard-Corpus",
        commit="2aec5da98f15808d578c83328b871907b9d31f05",
        folder="swda_data",
        files=piped.FILES,
        checksum="d9d53509efcac1fb894e307692cee1ecd0aa48fd82751353549ca2f8a745a596",
        dialogues=piped.swda,
    ),
    "mrda": Entry(
        about="ICSI meetings with five acts, and finer ones in general_act and full_act",
        makers="Shriberg et al. 2004; this edition by Nathan Duran",
        terms="GPL-3.0 (the repository)",
        repository="NathanDuran/MRDA-Corpus",
        commit="58006b32d4e36ca518e365899924cd56035466a2",
        folder="mrda_data",
        files=piped.FILES,
        checksum="e01a94393dbc20257145506c26779f861093af5663e2d41dd6c1a69053482b46",
        dialogues=piped.mrda,
    ),
    "babi": Entry(
        about="Restaurant bookings, mostly simulated, with two roles and no acts",
        makers="Bordes et al. 2017; this edition by Nathan Duran",
        terms="GPL-3.0 (the repository)",
        repository="NathanDuran/bAbI-Tasks-Corpus",
        commit="209305c284ea14642e5e632e083542c000ff265a",
        folder="babi_data/text",
        files=piped.BABI_FILES,
        checksum="6c739efed4674196b8ac900360f148148449424a4f02663f2065eb144c80362a",
        dialogues=piped.babi,
    ),
    "dialsum": Entry(
        about="AMI meeting excerpts with 15 acts and topic summaries, without speakers",
        makers="Goo and Chen 2018, from the AMI corpus (Carletta et al. 2005)",
        terms="none stated; AMI is CC BY 4.0",
        repository="MiuLab/DialSum",
        commit="806573888cea6ed080d857244238ec19a7f77f90",
        folder="data",
        files=dialsum.FILES,
        checksum="d8f77f62b4b868966dd8fc9f96cdd2ea44901c50fcee9902d0e7816437390956",
        megabytes=1,
        dialogues=dialsum.dialogues,
    ),
    "sgd": Entry(
        about="Service dialogues with two roles, several acts a turn, and services as references",
        makers="Rastogi et al. 2020",
        terms="CC BY-SA 4.0",
        repository="google-research-datasets/dstc8-schema-guided-dialogue",
        commit="e852981ae34990f4358979625854259302feaa78",
        folder="train",
        files=sgd.FILES,
        checksum="6a162be9967c87741b9f02b61bc1e5c408dc9026dd6188a4ad96806f44aa9ba3",
        dialogues=sgd.dialogues,
        references=sgd.references,
        cites="sgd",
    ),
    "ami": Entry(
        about="Design meetings with four roles, 15 acts and summaries",
        makers="Carletta et al. 2005; a copy of the manual annotations, version 1.6.2",
        terms="CC BY 4.0",
        repository="Hasetomo2142/ami-corpus-preprocessing",
        commit="6d845bc07b21c8862afbf38f1b1f9ab3bf40c437",
        folder="ami_public_manual_1.6.2",
        files=ami.FILES,
        checksum="a88d931b8125cd647774da2226b56f230efc59850ea4ffcc4c0d31f65b879824",
        megabytes=140,
        dialogues=ami.dialogues,
    ),
    "scotus": Entry(
        about="US Supreme Court arguments with roles, the legal question, and derived references",
        makers="Oyez; collected in walkerdb/supreme_court_transcripts",
        terms="CC BY-NC",
        repository="walkerdb/supreme_court_transcripts",
        commit="f8c155e23ed871118de6368bab02b0dcb7585eee",
        folder="oyez/cases",
        files=scotus.FILES,
        checksum="08de6ee391fd2c54195b2a6101d274368f3d4718d734ad76e0e6210dfec09549",
        megabytes=360,
        dialogues=scotus.dialogues,
        cites="constitution",
    ),
    "talkmoves": Entry(
        about="Maths lessons with the teacher's seven talk moves, in the field move",
        makers="Suresh et al. 2022",
        terms="CC BY-NC-SA 4.0",
        repository="SumnerLab/TalkMoves",
        commit="869b9406de268ebab0f1b9a3bccde0b416b97290",
        folder="data",
        files=[talkmoves.FILE],
        checksum="b0bb4efbaa85bfbb0e68b3b0743680c20dda360e6f01a4eff59899d5006d6c97",
        dialogues=talkmoves.dialogues,
    ),
    "persuasion": Entry(
        about="Charity chats with the persuader's ten strategies or none, in the field strategy",
        makers="Wang et al. 2019; this copy by Ghosal et al. 2020",
        terms="MIT (the repository)",
        repository="declare-lab/dialogue-understanding",
        commit="911a76077a09e0c0dbf4f13cc04afe1c0ca7731d",
        folder="roberta-end-to-end/datasets/_original/persuasion",
        files=[persuasion.FILE],
        checksum="4ceef0f66f1af65bd6f596800be5dd54e00d79e82a1ed3f8511dc4fa8445bfeb",
        dialogues=persuasion.dialogues,
    ),
    "dailydialog": Entry(
        about="2,000 everyday dialogues with four acts, and emotions",
        makers="Li et al. 2017; this copy by Ghosal et al. 2020",
        terms="CC BY-NC-SA 4.0",
        repository="declare-lab/dialogue-understanding",
        commit="911a76077a09e0c0dbf4f13cc04afe1c0ca7731d",
        folder="roberta-end-to-end/datasets/_original/dailydialog",
        files=dailydialog.FILES,
        checksum="74d612bbd2a973b8066e7c43eec086a7df8f128a9f51817f34d2d8a7726bb345",
        dialogues=dailydialog.dialogues,
    ),
    "casino": Entry(
        about="Negotiations with nine strategies, several an utterance, in the field strategy",
        makers="Chawla et al. 2021",
        terms="CC BY 4.0",
        repository="kushalchawla/CaSiNo",
        commit="2f6ed4a6a55110152a7699fbaa8150d6036314be",
        folder="data/split",
        files=casino.FILES,
        checksum="094d3f5bae760639a6a524c5d687c5ebfd7da65773557e2842e37620c172c24b",
        dialogues=casino.dialogues,
    ),
    "stac": Entry(
        about="Chats during games of The Settlers of Catan, with links and 16 relations",
        makers="Asher et al. 2016; this edition from Chi and Rudnicky 2022",
        terms="CC BY-NC-SA 4.0",
        repository="chijames/structured_dialogue_discourse_parsing",
        commit="df2aed0e3c87a0f703a5c103c3e0f03872319166",
        folder="data/stac",
        files=list(discourse.STAC_FILES.values()),
        checksum="46ac3a8e8061649e0ec0d2a8823d6ac8a6f68cab3464db2d70ede889c1f66233",
        dialogues=discourse.stac,
    ),
    "molweni": Entry(
        about="Ubuntu help chats with links and 16 relations",
        makers="Li et al. 2020, from the Ubuntu Chat Corpus",
        terms="Apache-2.0",
        repository="HIT-SCIR/Molweni",
        commit="2eb681d7e610ee3fda4ab3b4cc364554bd17ee67",
        folder="DP",
        files=list(discourse.MOLWENI_FILES.values()),
        checksum="f9a3ba53281f98fa7dba5925b13973d0c27f0c608a976ccf0d7133c83f7865f9",
        dialogues=discourse.molweni,
    ),
    "msdc": Entry(
        about="Minecraft building chats and moves, with links and 16 relations",
        makers="Thompson et al. 2024, on dialogues from Narayan-Chen et al. 2019",
        terms="CC0",
        repository="linagora-labs/MinecraftStucturedDialogueCorpus",
        commit="8a02832add319006fbed72284ebc4930b28adfe4",
        folder="data/reformat",
        files=list(discourse.MSDC_FILES.values()),
        checksum="c7640b9f4690f018d89852f3b62cab9b7851c85c0236f6453489010c3964ee00",
        dialogues=discourse.msdc,
    ),
    "constitution": Entry(
        about="The amendments of the US Constitution, as reference texts for scotus",
        makers="Legal Information Institute, Cornell Law School",
        terms="public-domain text",
        repository="LIICornell/us-constitution",
        commit="3b27462d9dec42740026bad5c041466cfca926f9",
        folder="usconstitution/data",
        files=[constitution.FILE],
        checksum="89fa242befe3bda15e252d05340591d4f54d727d9226476fbbbf8a6f36cbf24a",
        megabytes=1,
        references=constitution.references,
    ),
}
