"""The public corpora that can be named in place of a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from maskestra.corpora import ami, constitution, dialsum, discourse, piped, scotus, sgd
from maskestra.dialogue import Dialogue
from maskestra.formats.references import Reference


@dataclass(frozen=True)
class Entry:
    about: str
    makers: str
    terms: str
    repository: str  # on GitHub
    commit: str
    folder: str  # the part of the repository that the converters are given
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
        dialogues=piped.swda,
    ),
    "mrda": Entry(
        about="ICSI meetings with five acts, and finer ones in general_act and full_act",
        makers="Shriberg et al. 2004; this edition by Nathan Duran",
        terms="GPL-3.0 (the repository)",
        repository="NathanDuran/MRDA-Corpus",
        commit="58006b32d4e36ca518e365899924cd56035466a2",
        folder="mrda_data",
        dialogues=piped.mrda,
    ),
    "babi": Entry(
        about="Restaurant bookings, mostly simulated, with two roles and no acts",
        makers="Bordes et al. 2017; this edition by Nathan Duran",
        terms="GPL-3.0 (the repository)",
        repository="NathanDuran/bAbI-Tasks-Corpus",
        commit="209305c284ea14642e5e632e083542c000ff265a",
        folder="babi_data/text",
        dialogues=piped.babi,
    ),
    "dialsum": Entry(
        about="AMI meeting excerpts with 15 acts and topic summaries, without speakers",
        makers="Goo and Chen 2018, from the AMI corpus (Carletta et al. 2005)",
        terms="none stated; AMI is CC BY 4.0",
        repository="MiuLab/DialSum",
        commit="806573888cea6ed080d857244238ec19a7f77f90",
        folder="data",
        dialogues=dialsum.dialogues,
    ),
    "sgd": Entry(
        about="Service dialogues with two roles, several acts a turn, and services as references",
        makers="Rastogi et al. 2020",
        terms="CC BY-SA 4.0",
        repository="google-research-datasets/dstc8-schema-guided-dialogue",
        commit="e852981ae34990f4358979625854259302feaa78",
        folder="train",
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
        dialogues=ami.dialogues,
    ),
    "scotus": Entry(
        about="US Supreme Court arguments with roles, the legal question, and derived references",
        makers="Oyez; collected in walkerdb/supreme_court_transcripts",
        terms="CC BY-NC",
        repository="walkerdb/supreme_court_transcripts",
        commit="f8c155e23ed871118de6368bab02b0dcb7585eee",
        folder="oyez/cases",
        dialogues=scotus.dialogues,
        cites="constitution",
    ),
    "stac": Entry(
        about="Chats during games of The Settlers of Catan, with links and 16 relations",
        makers="Asher et al. 2016; this edition from Chi and Rudnicky 2022",
        terms="CC BY-NC-SA 4.0",
        repository="chijames/structured_dialogue_discourse_parsing",
        commit="df2aed0e3c87a0f703a5c103c3e0f03872319166",
        folder="data/stac",
        dialogues=discourse.stac,
    ),
    "molweni": Entry(
        about="Ubuntu help chats with links and 16 relations",
        makers="Li et al. 2020, from the Ubuntu Chat Corpus",
        terms="Apache-2.0",
        repository="HIT-SCIR/Molweni",
        commit="2eb681d7e610ee3fda4ab3b4cc364554bd17ee67",
        folder="DP",
        dialogues=discourse.molweni,
    ),
    "msdc": Entry(
        about="Minecraft building chats and moves, with links and 16 relations",
        makers="Thompson et al. 2024, on dialogues from Narayan-Chen et al. 2019",
        terms="CC0",
        repository="linagora-labs/MinecraftStucturedDialogueCorpus",
        commit="8a02832add319006fbed72284ebc4930b28adfe4",
        folder="data/reformat",
        dialogues=discourse.msdc,
    ),
    "constitution": Entry(
        about="The amendments of the US Constitution, as reference texts for scotus",
        makers="Legal Information Institute, Cornell Law School",
        terms="public-domain text",
        repository="LIICornell/us-constitution",
        commit="3b27462d9dec42740026bad5c041466cfca926f9",
        folder="usconstitution/data",
        references=constitution.references,
    ),
}
