"""Write a dialogue as each producer of transcripts does. Turn `n` runs from 10n to 10n + 2.5 s."""

import json
from collections.abc import Callable
from html import escape
from itertools import pairwise
from typing import NamedTuple

NAMES = [
    "Ines Okoro",
    "João dos Reis",
    "Counsel for the State",
    "Mia's iPad",
    "ana lucia paz",
    "Dr. O'Neil (she/her)",
    "Lund, Per",
    "Eva Roth - Nord Wind Sales Team",
    "王芳",
    "Will",
    "kit_",
    "+44 7700 900456",
]
TEXTS = [
    "Is the gate shut?",
    "Frankly: no idea.",
    "One Question: Who pays?",
    'She said "wait, please" twice.',
    '"Not yet," he said.',
    "If x<b then R&D stops <unclear> at once.",
    "11:45 is when we left.",
    "We met at 11:45.",
    "See https://example.org/a?b=1.",
    "=好的，明天见。",
    "None.",
    "42 in all; maybe 43.",
    "NOTE the date.",
    "Ines Okoro said so.",
]


def random_turns(rng, size):
    speakers = rng.sample(NAMES, rng.randint(2, 4))
    return [(rng.choice(speakers), rng.choice(TEXTS)) for _ in range(size)]


def clock(seconds, mark=None):
    whole = int(seconds)
    time = f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}"
    return f"{time}{mark}{round(seconds % 1 * 1000):03}" if mark else time


def short(seconds):
    return f"{seconds // 60}:{seconds % 60:02}" if seconds < 3600 else clock(seconds).lstrip("0")


def span(start, mark="."):
    return f"{clock(start, mark)} --> {clock(start + 2.5, mark)}"


def timed(turns):
    return [(10 * n, speaker, text) for n, (speaker, text) in enumerate(turns)]


def lines(line, top="", bottom=""):
    return lambda turns: top + "".join(line(*turn) for turn in timed(turns)) + bottom


def srt(text):
    return lines(lambda t, s, x: f"{t // 10 + 1}\n{span(t, ',')}\n{text(s, x)}\n\n")


def vtt(text, identifier=lambda t, s: t // 10 + 1):
    def cue(t, s, x):
        return f"{identifier(t, s)}\n{span(t)}\n{text(s, escape(x, quote=False))}\n\n"

    return lines(cue, "WEBVTT\n\n")


def as_json(record):
    return lambda turns: json.dumps(record(timed(turns)), indent=1)


def words(start, text):
    """Each word, with its start and end."""
    step = 2.5 / len(text.split())
    return [(x, start + n * step, start + (n + 1) * step) for n, x in enumerate(text.split())]


def aws(turns):
    items = [
        {"start_time": str(a), "end_time": str(b), "alternatives": [{"content": word}]}
        for t, _, text in turns
        for word, a, b in words(t, text)
    ]
    segments = [{"start_time": str(t), "speaker_label": s} for t, s, _ in turns]
    results = {"transcripts": [], "speaker_labels": {"segments": segments}, "items": items}
    return {"jobName": "job", "results": results}


def aws_call(t, speaker, text):
    times = {"BeginOffsetMillis": 1000 * t, "EndOffsetMillis": 1000 * t + 2500}
    return {"ParticipantRole": speaker, "Content": text, **times}


def assemblyai(turns):
    spans = [
        {"speaker": s, "text": x, "start": 1000 * t, "end": 1000 * t + 2500} for t, s, x in turns
    ]
    return {"status": "completed", "audio_url": "a.mp3", "text": "", "utterances": spans}


def monologue(t, speaker, text):
    elements = []
    for word, start, end in words(t, text):
        elements.append({"type": "text", "value": word, "ts": start, "end_ts": end})
        elements.append({"type": "punct", "value": " "})
    return {"speaker": 0, "speaker_info": {"display_name": speaker}, "elements": elements}


def cpp_segment(t, speaker, text):
    return {"offsets": {"from": 1000 * t, "to": 1000 * t + 2500}, "text": f" {text}"}


def youtube_events(turns):
    events = [{"tStartMs": 0, "id": 1}]
    for t, _, text in turns:
        pieces = [{"utf8": f" {word}"} for word in text.split()]
        events.append({"tStartMs": 1000 * t, "dDurationMs": 2500, "segs": pieces})
        events.append({"tStartMs": 1000 * t + 2500, "aAppend": 1, "segs": [{"utf8": "\n"}]})
    return {"events": events}


def highlighted(turns):
    cues = []
    for t, speaker, text in timed(turns):
        for n, (word, start, end) in enumerate(words(t, text)):
            shown = text.split()
            shown[n] = f"<u>{word}</u>"
            times = f"{clock(start, ',')} --> {clock(end, ',')}"
            cues.append(f"{len(cues) + 1}\n{times}\n[{speaker}]: {' '.join(shown)}\n\n")
    return "".join(cues)


def rolling(turns):
    cues = []
    for (_, _, above), (t, _, text) in pairwise([(0, "", " "), *timed(turns)]):
        first, *later = escape(text).split()
        tagged = first + "".join(f"<{clock(t, '.')}><c> {word}</c>" for word in later)
        cues.append(f"{span(t)} align:start position:0%\n{escape(above)}\n{tagged}\n\n")
        cues.append(f"{clock(t + 2.5, '.')} --> {clock(t + 2.51, '.')}\n{escape(text)}\n \n\n")
    return "WEBVTT\nKind: captions\n\n" + "".join(cues)


def deposition(turns):
    marks = [f"{'QA'[n % 2]}.   {text}" for n, (_, text) in enumerate(turns)]
    return "".join(f"{n % 25 + 1:2}     {line}\n" for n, line in enumerate(marks))


def unpadded(t, speaker, text):
    minute = f"{t // 3600}:{t // 60 % 60}"
    return f"{minute}:{t % 60}.0 --> {minute}:{t % 60 + 2}.500\n{speaker}\n{text}\n"


def csv_row(t, speaker, text):
    doubled = text.replace('"', '""')
    return f'{1000 * t},{1000 * t + 2500}," {doubled}"\n'


class Shape(NamedTuple):
    format: str
    write: Callable
    speaker: Callable = lambda n, name: name  # who the reader should find
    start: Callable = lambda n: 10 * n


def untimed(n):
    return None


def nobody(n, name):
    return None


SHAPES = {
    "typed.txt": Shape("typed", lines(lambda t, s, x: f"{s}: {x}\n"), start=untimed),
    "timed.txt": Shape("typed", lines(lambda t, s, x: f"[{clock(t)}] {s}: {x}\n\n")),
    "rev-editor.txt": Shape("typed", lines(lambda t, s, x: f"{s} ({short(t)}):\n{x}\n\n")),
    "indented.txt": Shape(
        "typed",
        lines(lambda t, s, x: f"{s}: " + x.replace(" ", "\n    ", 1) + "\n"),
        start=untimed,
    ),
    "deposition.txt": Shape("deposition", deposition, lambda n, _: "QA"[n % 2], start=untimed),
    "otter.txt": Shape(
        "otter",
        lines(
            lambda t, s, x: f"{s}  {short(t)}  \n{x}\n\n", "", "Transcribed by https://otter.ai\n"
        ),
    ),
    "teams.txt": Shape(
        "teams",
        lines(
            lambda t, s, x: f"\n{s}   {short(t)}\n{x}\n",
            "Stand-up\n4 May 2026, 09:01am\n\nWill started transcription\n",
            "\nWill stopped transcription\n",
        ),
    ),
    "teams-cues.txt": Shape("teams-cues", lines(unpadded)),
    "meet.txt": Shape(
        "meet",
        lines(
            lambda t, s, x: f"{clock(t)}\n \n{s}: {x}\n",
            "Plans: May - Transcript\nAttendees\nWill\nTranscript\n",
            "Meeting ended after 00:40:00 👋\n",
        ),
    ),
    "transcribe.txt": Shape(
        "word-transcribe",
        lines(lambda t, s, x: f"{clock(t)} {s}\n{x}\n", "Audio file\na.m4a\nTranscript\n"),
    ),
    "zoom-captions.txt": Shape(
        "zoom-captions", lines(lambda t, s, x: f"[{s}] {clock(t)}\n{x}\n\n")
    ),
    "zoom-chat.txt": Shape(
        "zoom-chat", lines(lambda t, s, x: f"{clock(t)} From {s} to Everyone:\n\t{x}\n")
    ),
    "zoom-old-chat.txt": Shape(
        "zoom-chat", lines(lambda t, s, x: f"{clock(t)}\t From  {s} : {x}\n")
    ),
    "zoom-french-chat.txt": Shape(
        "zoom-chat", lines(lambda t, s, x: f"{clock(t)}\t De  {s} : {x}\n")
    ),
    "zoom-japanese-chat.txt": Shape(
        "zoom-chat", lines(lambda t, s, x: f"{clock(t)} 開始 {s} 終了 皆様 : {x}\n")
    ),
    "zoom-chinese-chat.txt": Shape(
        "zoom-chat", lines(lambda t, s, x: f"{clock(t)}  {s} 對 所有人:\n\t{x}\n")
    ),
    "webex-chat.txt": Shape(
        "webex-chat",
        lines(lambda t, s, x: f"from {s} to everyone:    9:30 AM\n{x}\n"),
        start=lambda n: 34200,
    ),
    "zoom-cloud-chat.txt": Shape("zoom-chat", lines(lambda t, s, x: f"{clock(t)}\t{s}:\t{x}\n")),
    "rev.txt": Shape("rev-text", lines(lambda t, s, x: f"{s}    {clock(t)}    {x}\n")),
    "whisperx.txt": Shape(
        "whisper-text",
        lines(lambda t, s, x: f"[SPEAKER_0{t // 10 % 3}]: {x}\n"),
        lambda n, _: f"SPEAKER_0{n % 3}",
        start=untimed,
    ),
    "printed.txt": Shape(
        "whisper-text",
        lines(lambda t, s, x: f"[{span(t)}]  (speaker {t // 10 % 2}) {x}\n"),
        lambda n, _: f"speaker {n % 2}",
    ),
    "cpp.lrc": Shape(
        "whisper-text",
        lines(lambda t, s, x: f"[{t // 60:02}:{t % 60:02}.00] {x}\n", "[by:whisper.cpp]\n"),
        nobody,
    ),
    "whisperx.aud": Shape("whisper-text", lines(lambda t, s, x: f"{t}.0\t{t + 2.5}\t[[{s}]]{x}\n")),
    "whisper.tsv": Shape(
        "whisper-table",
        lines(lambda t, s, x: f"{1000 * t}\t{1000 * t + 2500}\t{x}\n", "start\tend\ttext\n"),
        nobody,
    ),
    "cpp.csv": Shape("whisper-table", lines(csv_row, "start,end,text\n"), nobody),
    "zoom.vtt": Shape("captions", vtt(lambda s, x: f"{s}: {x}")),
    "teams.vtt": Shape(
        "captions", vtt(lambda s, x: f"<v {s}>{x}</v>", lambda t, s: f"a1-b2/{t}-0")
    ),
    "webex.vtt": Shape("webex", vtt(lambda s, x: x, lambda t, s: f'{t // 10 + 1} "{s}" (81{t})')),
    "youtube.vtt": Shape("youtube", rolling, nobody),
    "meet.srt": Shape("meet-captions", srt(lambda s, x: f"({s})\n{x}")),
    "names.srt": Shape("captions", srt(lambda s, x: f"{s}: <i>{x}</i>")),
    "highlighted.srt": Shape("whisper-captions", highlighted),
    "chat.sbv": Shape(
        "captions", lines(lambda t, s, x: f"{span(t).replace(' --> ', ',')}\n{s}: {x}\n\n")
    ),
    "whisperx.json": Shape(
        "whisper-json",
        as_json(
            lambda turns: {
                "segments": [
                    {"start": t, "end": t + 2.5, "text": x, "speaker": s} for t, s, x in turns
                ]
            }
        ),
    ),
    "cpp.json": Shape(
        "whisper-cpp",
        as_json(lambda turns: {"transcription": [cpp_segment(*x) for x in turns]}),
        nobody,
    ),
    "podcast.json": Shape(
        "podcast",
        as_json(
            lambda turns: {
                "segments": [{"speaker": s, "startTime": t, "body": x} for t, s, x in turns]
            }
        ),
    ),
    "youtube.json": Shape("youtube-json", as_json(youtube_events), nobody),
    "aws.json": Shape("aws", as_json(aws)),
    "calls.json": Shape(
        "aws-calls", as_json(lambda turns: {"Transcript": [aws_call(*x) for x in turns]})
    ),
    "assemblyai.json": Shape("assemblyai", as_json(assemblyai)),
    "rev.json": Shape(
        "rev-json", as_json(lambda turns: {"monologues": [monologue(*x) for x in turns]})
    ),
}
