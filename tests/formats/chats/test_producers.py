"""What is particular to each chat program."""

import json

import pytest

import maskestra
from maskestra import InputError

SAID = ("speaker", "text", "event")


def save(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def picked(dialogue, *keys):
    return [tuple(utterance.get(key) for key in keys) for utterance in dialogue.utterances]


def test_a_slack_export_gives_a_dialogue_for_each_channel(tmp_path, caplog):
    def post(ts, user, text, **more):
        return {"type": "message", "ts": ts, "user": user, "text": text, **more}

    members = [
        {"id": f"U{n}", "profile": {"real_name": x}} for n, x in enumerate(["Al", "Bo", "Bo"])
    ]
    save(tmp_path / "users.json", members)
    save(tmp_path / "channels.json", [{"id": "C1", "name": "help"}])
    blocks = [{"type": "rich_text", "elements": []}]
    first_day = [
        post("100.2", "U0", "<@U1> see <https://a.example|this> in <#C1|help>", thread_ts="100.2"),
        post("100.1", "U0", "<@U0> has joined the channel", subtype="channel_join"),
    ]
    second_day = [
        post("90000.1", "U1", "<!here> <mailto:a@b.example|a@b.example>", blocks=blocks),
        post("90001.1", "U2", "done", thread_ts="100.2", subtype="thread_broadcast"),
        post("90002.1", None, "built", subtype="bot_message", username="CI", thread_ts="7.7"),
    ]
    save(tmp_path / "help" / "1970-01-01.json", first_day)
    save(tmp_path / "help" / "1970-01-02.json", second_day)
    save(tmp_path / "random" / "1970-01-01.json", [post("5.0", "U9", "hi")])
    help, random = maskestra.read(tmp_path)
    assert picked(help, *SAID, "thread") == [
        ("Al", "@Al has joined the channel", True, None),
        ("Al", "@Bo see this (https://a.example) in #help", None, 1),
        ("Bo (U1)", "@here a@b.example", None, None),
        ("Bo (U2)", "done", None, 1),
        ("CI", "built", None, 4),
    ]
    assert (help.id, random.id, picked(random, "speaker")) == ("help", "random", [("U9",)])
    assert "details" not in help.utterances[2] and not caplog.text


def test_in_discord_only_a_reply_replies_and_parts_are_one_channel(tmp_path):
    def post(id, type, parent=None):
        own = {"id": str(id), "type": type, "timestamp": f"2025-01-05T10:00:0{id}+01:00"}
        author = {"id": "1", "name": "kit"}
        return own | {"content": "x", "author": author, "reference": {"messageId": parent}}

    def export(*messages):
        return {"guild": {}, "channel": {"name": "help"}, "messages": messages}

    first = export(post(1, "Default"), post(2, "ChannelPinnedMessage", "1"))
    save(tmp_path / "Club - help [31].json", first)
    second = export(post(3, "Reply", "1"), post(4, "Reply", "0"), post(5, "20"))
    save(tmp_path / "Club - help [31] [part 2].json", second)
    save(tmp_path / "Club - other [32].json", first)
    chat, _ = maskestra.read(tmp_path)
    assert picked(chat, "event", "reply_to", "reply_to_id") == [
        (None, None, None),
        (True, None, None),
        (None, 0, "1"),
        (None, None, "0"),
        (None, None, None),
    ]


def test_a_telegram_account_with_a_forum(tmp_path):
    def post(id, **more):
        return {"id": id, "type": "message", "date": "2025-04-02T08:11:00", "text": "x", **more}

    link = {"type": "text_link", "text": "here", "href": "https://a.example"}
    messages = [
        post(1, type="service", actor="Al", action="topic_created", title="Boots", text=""),
        post(2, reply_to_message_id=1, from_id="user7", text=["see ", link]) | {"from": None},
        post(3, reply_to_message_id=2, reply_to_peer_id="channel9") | {"from": "Al"},
        post(4, reply_to_message_id=2, date=None, date_unixtime="1750000000") | {"from": "Bo"},
    ]
    chats = [{"name": "Hikes", "messages": messages}, {"name": "Empty", "messages": []}]
    save(tmp_path / "result.json", {"about": "", "chats": {"about": "", "list": chats}})
    (chat,) = maskestra.read(tmp_path / "result.json")
    assert picked(chat, *SAID, "reply_to", "topic_id") == [
        ("Al", "topic created", True, None, "1"),
        ("user7", "see here", None, None, "1"),
        ("Al", "x", None, None, None),
        ("Bo", "x", None, 1, "1"),
    ]
    assert chat.utterances[1]["details"] == {"links": ["https://a.example"]}


def test_messengers_files_of_one_chat_are_one_dialogue(tmp_path):
    def post(time, content, **more):
        return {"sender_name": "Al", "timestamp_ms": time, "content": content, **more}

    newer = [post(9, "Al called you.", call_duration=0), post(5, "third"), post(5, "second")]
    save(tmp_path / "message_1.json", {"messages": newer, "title": "Ren\u00c3\u00a9"})
    save(tmp_path / "message_2.json", {"messages": [post(1, "déjà")], "title": "Ren\u00c3\u00a9"})
    (chat,) = maskestra.read(tmp_path)
    assert chat.id == "René"
    assert picked(chat, "text", "event") == [
        ("déjà", None),
        ("second", None),
        ("third", None),
        ("Al called you.", True),
    ]


def test_whatsapps_own_lines_are_events(read):
    android = (
        "3/8/25, 18:40 - Messages and calls are end-to-end encrypted.\n"
        '3/8/25, 18:41 - Al created group "Plan: B"\n'
        "3/8/25, 18:42 - Al:\xa0look\n\n[3/7/25, 09:00:00] Bo: pasted\n"
        "3/8/25, 18:43 - Bo:\n"
    )
    assert read("a.txt", android, SAID) == [
        (None, "Messages and calls are end-to-end encrypted.", True),
        (None, 'Al created group "Plan: B"', True),
        ("Al", "look\n\n[3/7/25, 09:00:00] Bo: pasted", None),
        ("Bo", "", None),
    ]
    ios = "[3/8/25, 6:41:00 PM] Club: \u200eAl added Bo\n\u200e[3/8/25, 6:42:00 PM] Bo: \u200eGIF"
    assert read("a.txt", ios, SAID) == [(None, "Club: Al added Bo", True), ("Bo", "GIF", None)]


@pytest.mark.parametrize(
    ("stamps", "hours"),
    [
        (["3/8/25, 12:00 a. m.", "4/8/25, 12:00 p. m."], [0, 36]),
        (["3/8/25, 1:00 am", "3/9/25, 1:00 pm"], [1, 37]),
        (["1/2/25, 10:00", "1/13/25, 10:00"], [10, 274]),
        (["2025/3/8 上午9:00", "2025/3/8 下午3:00"], [9, 15]),
        (["2025. 3. 8. 오전 9:00", "2025. 3. 8. 오후 3:00"], [9, 15]),
        (["08/03/2025 à 09:00", "08/03/2025 à 15:00"], [9, 15]),
    ],
    ids=range(6),
)
def test_whatsapps_dates_and_times_in_each_language(read, stamps, hours):
    text = "".join(f"{stamp} - Al: hi\n" for stamp in stamps)
    assert read("a.txt", text, ("start",)) == [(hour * 3600,) for hour in hours]


def test_a_date_that_fits_no_order_is_refused_with_its_line(read):
    with pytest.raises(InputError, match="line 2: 1/13/25 is no date"):
        read("a.txt", "13/1/25, 10:00 - Al: a\n1/13/25, 10:00 - Al: b\n")


def test_a_typed_transcript_below_a_dated_title_is_no_chat(read):
    text = "3/8/25, 10:00 - Topic: budget\n\nAna: Hello.\nBo: Hi.\nAna: Well.\nBo: Yes.\n"
    assert read("a.txt", text)[-2:] == [("Ana", "Well."), ("Bo", "Yes.")]


def test_an_irc_clients_notices_are_events_and_actions_are_speech(read):
    text = (
        "--- Log opened Mon Jan 06 12:58:00 2025\n"
        "12:58 -!- kit [~k@host] has joined #boats\n"
        "12:59 <@kit> \x1b[1m\x02ahoy\x02 \x0304,01all\n"
        "=== mo is now known as mo_away\n"
        "01:01  * kit waves\n"
        "01:02 * mo (~m@host) has left #boats\n"
    )
    assert read("a.log", text, (*SAID, "start")) == [
        (None, "Log opened Mon Jan 06 12:58:00 2025", True, None),
        (None, "kit [~k@host] has joined #boats", True, 46680),
        ("kit", "ahoy all", None, 46740),
        (None, "mo is now known as mo_away", True, None),
        ("kit", "waves", None, 46860),
        (None, "mo (~m@host) has left #boats", True, 46920),
    ]


def test_remarks_in_angle_brackets_do_not_make_a_transcript_a_log(read):
    text = "Ana: Hello.\n<laughs> Sorry.\nBo: Hi.\nAna: Well.\n"
    assert [speaker for speaker, _ in read("a.txt", text)] == ["Ana", "Bo", "Ana"]


def test_a_folders_other_logs_are_named_and_not_read(tmp_path, caplog):
    (tmp_path / "boats.log").write_text("[12:00] <kit> ahoy\n")
    (tmp_path / "server.log").write_text("[12:00] INFO started\n")
    assert [dialogue.id for dialogue in maskestra.read(tmp_path)] == ["boats"]
    assert "are not read: server.log" in caplog.text


def test_an_irc_log_announces_its_days(read):
    text = (
        "--- Log opened Mon Jan 06 08:00:00 2025\n"
        "22:00 <kit> night\n"
        "--- Day changed Tue Jan 07 2025\n"
        "--- Day changed Wed Jan 08 2025\n"
        "01:00 <kit> back\n"
        "Session Time: Thu Jan 09 00:00:00 2025\n"
        "02:00 <kit> again\n"
    )
    starts = [start for (start,) in read("a.log", text, ("start",)) if start]
    assert starts == [22 * 3600, 49 * 3600, 74 * 3600]


@pytest.mark.parametrize("stamp", ["jan 06 09:00:00", "2025-01-06 09:00:00 CET/+0100"])
def test_other_stamps_of_irc_clients(read, stamp):
    assert read("a.log", f"{stamp} <kit> ahoy\n", ("speaker", "start")) == [("kit", 9 * 3600)]


def test_slacks_comment_on_a_file_has_a_speaker_and_keeps_its_link(read):
    text = "<https://a.example/f/map.png|map.png>, see <http://b.example|b.example>"
    post = {"type": "message", "subtype": "file_comment", "ts": "5.0", "text": text}
    assert read("a.json", json.dumps([post | {"comment": {"user": "U3"}}])) == [
        ("U3", "map.png (https://a.example/f/map.png), see b.example")
    ]


def test_discords_older_replies_have_the_default_type(read):
    def post(id, content, channel):
        reference = {"messageId": "0", "channelId": channel} if channel else None
        own = {"id": str(id), "timestamp": f"2021-01-05T10:00:0{id}Z", "content": content}
        return own | {"author": {"id": "1", "name": "kit"}, "reference": reference}

    posts = [post(0, "Hi", None), post(1, "Yo", "7"), post(2, "", "7"), post(3, "News", "8")]
    export = {"guild": {}, "channel": {"id": "7", "name": "help"}, "messages": posts}
    assert read("a.json", json.dumps(export), ("reply_to",)) == [(None,), (0,), (None,), (None,)]


def discord_text(messages):
    rule = "=" * 62
    header = f"{rule}\nGuild: Club\nChannel: Text / help\n{rule}\n\n"
    return f"{header}{messages}\n\n{rule}\nExported 2 message(s)\n{rule}\n"


def test_discords_plain_text_in_parts(tmp_path):
    first = (
        "[31-Jan-21 11:58 PM] kit#0042\nJoined the server.\n\n\n"
        "[31-Jan-21 11:59 PM] mo (pinned)\nRules: few.\n\nQuoting\n[01-Jan-21 01:00 PM] kit\n\n"
        "{Attachments}\nhttps://a.example/map.png\n\n{Reactions}\n👍 (2)\n"
    )
    (tmp_path / "Club - help [31].txt").write_text(discord_text(first), "utf-8")
    second = discord_text("[01-Feb-21 12:01 AM] mo\nLate.\n")
    (tmp_path / "Club - help [31] [part 2].txt").write_text(second)
    (chat,) = maskestra.read(tmp_path)
    assert chat.id == "help"
    assert picked(chat, *SAID, "start") == [
        ("kit#0042", "Joined the server.", True, 86280),
        ("mo", "Rules: few.\n\nQuoting\n[01-Jan-21 01:00 PM] kit", None, 86340),
        ("mo", "Late.", None, 86460),
    ]
    details = {"attachments": ["https://a.example/map.png"], "reactions": ["👍 (2)"]}
    assert chat.utterances[1]["details"] == details | {"pinned": True}


def test_discords_plain_text_with_unknown_dates_is_refused(read):
    with pytest.raises(InputError, match="line 6: expected a date"):
        read("a.txt", discord_text("[Friday the first, 18:40] kit\nHi.\n"))
