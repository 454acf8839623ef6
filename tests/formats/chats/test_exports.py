"""What holds for every chat export."""

import json
import re
from contextlib import suppress
from random import Random

import pytest
from chat_exports import NAMES, NICKS, WRITERS, random_posts
from samples import spoilt

import maskestra
from maskestra import InputError, limits


def saved(folder, name, seed=0, size=30):
    posts = random_posts(seed, size, breaks=not name.startswith("irc"))
    (folder / name).write_text(WRITERS[name](posts), "utf-8")
    return folder / name, posts


def values(dialogue, key):
    return [utterance.get(key) for utterance in dialogue.utterances]


@pytest.mark.parametrize("name", WRITERS)
def test_random_chats_come_back_with_their_times_and_replies(tmp_path, name):
    names = NICKS if name.startswith("irc") else NAMES
    for seed in range(8):
        path, posts = saved(tmp_path, name, seed)
        (chat,) = maskestra.read(path)
        assert values(chat, "speaker") == [names[post.account] for post in posts]
        assert values(chat, "text") == [post.text for post in posts]
        assert not any(values(chat, "event")) and chat.links is None

        midnight = posts[0].moment.replace(hour=0, minute=0)
        elapsed = [(post.moment - midnight).total_seconds() for post in posts]
        assert values(chat, "start") == elapsed

        parents = [post.parent for post in posts]
        has_replies = name in ("discord.json", "telegram.json")
        assert values(chat, "reply_to") == (parents if has_replies else [None] * len(posts))
        if name == "slack.json":
            firsts = [n if n in parents else parent for n, parent in enumerate(parents)]
            assert values(chat, "thread") == firsts


@pytest.mark.parametrize("name", WRITERS)
def test_an_export_reads_the_same_as_windows_saves_it(tmp_path, name):
    path, _ = saved(tmp_path, name)
    clean = list(maskestra.read(path))
    text = "\n" + path.read_text("utf-8") + "\n"
    path.write_bytes(text.replace("\n", " \r\n").encode("utf-8-sig"))
    assert list(maskestra.read(path)) == clean


@pytest.mark.parametrize("name", WRITERS)
def test_a_channel_has_a_limit_of_its_own_also_once_converted(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "UTTERANCES", 2)
    monkeypatch.setattr(limits, "MESSAGES", 30)
    chats = list(maskestra.read(saved(tmp_path, name)[0]))
    for ending in ("jsonl", "csv"):
        maskestra.write(chats, tmp_path / f"again.{ending}")
        (again,) = maskestra.read(tmp_path / f"again.{ending}")
        assert len(again.utterances) == 30
    with pytest.raises(InputError, match=f"{name}.*30 messages a channel"):
        list(maskestra.read(saved(tmp_path, name, size=31)[0]))


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("json")])
def test_a_damaged_log_loses_no_word_or_is_refused(tmp_path, name):
    path, _ = saved(tmp_path, name, size=5)
    whole = path.read_text("utf-8")
    rng = Random(name)
    pieces = ["", "\n", "99", "0", ":", ": ", " - ", "]", "[", "<", ">", "\t", "* ", "\u200e", "²"]
    were_read = 0
    for _ in range(100):
        text = whole
        for _ in range(3):
            start = rng.randrange(len(text))
            text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 9]) :]
        path.write_text(text, "utf-8")
        with suppress(InputError):
            (chat,) = maskestra.read(path, format=re.match("discord-text|[a-z]+", name)[0])
            kept = json.dumps(chat, ensure_ascii=False).replace("\u200e", "")
            words = re.findall(r"[a-z]{3,}|谢+", text.replace("\u200e", ""))
            assert [word for word in words if word not in kept] == [], text
            were_read += 1
    assert were_read > 20


@pytest.mark.parametrize("name", [name for name in WRITERS if name.endswith("json")])
def test_a_wrong_value_anywhere_in_an_export_is_read_or_refused(tmp_path, name):
    posts = random_posts(0, 2)
    posts[1] = posts[1]._replace(parent=0)
    refused = 0
    for value in spoilt(json.loads(WRITERS[name](posts))):
        (tmp_path / name).write_text(json.dumps(value))
        try:
            list(maskestra.read(tmp_path / name, format=re.match("[a-z]+", name)[0]))
        except InputError as error:
            assert name in str(error)
            refused += 1
    assert refused > 20


@pytest.mark.parametrize("name", [name for name in WRITERS if name.endswith("json")])
def test_keys_that_no_reader_knows_are_kept(tmp_path, name):
    export = json.loads(WRITERS[name](random_posts(0, 1)))
    (message,) = export if name == "slack.json" else export["messages"]
    message |= {"poll": {"question": "Lunch?"}, "files": []}
    (tmp_path / name).write_text(json.dumps(export))
    (chat,) = maskestra.read(tmp_path / name)
    assert values(chat, "details") == [{"poll": {"question": "Lunch?"}}]
