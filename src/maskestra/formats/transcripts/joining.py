"""Join timed cues where they split a sentence, and timed words into sentences."""

import re
from typing import Any

from maskestra.formats.units import ends_sentence, joined, sentences_of

PAUSE, OVERLAP = 2.0, 0.3  # seconds: the most within a sentence, alone or across another speaker
LONGEST = 600  # characters. Joined cues beyond this are cut between sentences
MOST_UNPUNCTUATED = 12  # cues in a row, after which a sentence is taken to have ended
MOST_WORDS = 100  # likewise
OPENS_TURN = "opens turn"  # a cue's key, if the file marks a change of speaker there

_SENTENCE_END = re.compile(r"\w[.!?。！？…؟।](\W|$)|[。！？]")
_ANY_STOP = re.compile(r"[.!?。]")

Said = dict[str, Any]  # a cue's text, and its speaker and times if they are known


def join_cues(cues: list[Said]) -> list[Said]:
    """Join a speaker's cues while a sentence runs on. Cues without any punctuation stay apart."""
    opens_turn = [cue.pop(OPENS_TURN, False) for cue in cues]
    if not any(_SENTENCE_END.search(cue["text"]) for cue in cues):
        return cues
    runs: list[list[Said]] = []
    latest_runs: dict[Any, list[Said]] = {}  # by speaker
    for cue, is_new in zip(cues, opens_turn, strict=True):
        run = latest_runs.get(cue.get("speaker"))
        if run and not is_new and _continues(run, cue, interrupted=run is not runs[-1]):
            run.append(cue)
        else:
            runs.append([cue])
            latest_runs[cue.get("speaker")] = runs[-1]
    utterances = []
    for run in runs:
        utterances += sentences_of(joined(run), LONGEST) if len(run) > 1 else run
    return utterances


def join_words(words: list[Said]) -> list[Said]:
    """Join words until a sentence ends, the speaker changes or there is a pause."""
    runs: list[list[Said]] = []
    for word in words:
        if runs and _goes_on(runs[-1], word):
            runs[-1].append(word)
        else:
            runs.append([word])
    return [joined(run) for run in runs]


def _goes_on(run: list[Said], word: Said) -> bool:
    last = run[-1]
    if word.get("speaker") != last.get("speaker") or len(run) >= MOST_WORDS:
        return False
    pause = word.get("start", 0) - last.get("end", last.get("start", 0))
    return pause <= PAUSE and not ends_sentence(last["text"])


def _continues(run: list[Said], cue: Said, interrupted: bool) -> bool:
    """Whether the cue goes on with the sentence that the speaker's run has begun."""
    end, start = run[-1].get("end"), cue.get("start")
    if not (isinstance(end, int | float) and isinstance(start, int | float)):
        return False
    if ends_sentence(run[-1]["text"]):
        return False
    recent = run[-MOST_UNPUNCTUATED:]
    if len(recent) == MOST_UNPUNCTUATED and not any(_ANY_STOP.search(x["text"]) for x in recent):
        return False
    longest_pause = OVERLAP if interrupted else PAUSE
    if cue["text"][:1].islower():
        longest_pause *= 3
    return start - end <= longest_pause
