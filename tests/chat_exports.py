"""Random chats, written in the shape of each producer's export."""

import json
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple

NAMES = ["Zoë d'Arc", "+49 151 2345", 'Tom "TJ" Ray', "李雷", "ana maria", "Note", "R&D bot 🤖"]
NICKS = ["zoe_", "[afk]tom", "Li|work", "`q`", "Note", "^x^", "a-1"]
PIECES = [
    "hello",
    "Note: this",
    "a<b",
    "x > y",
    "&amp;",
    "<@U0>",
    "é",
    "谢谢",
    "🙂",
    "=1+1",
    "12:30",
]
PIECES += ['"so"', "* star", "=== bar", "3/8/25", "- dash", "<nick> said", "None", "\\n", "Ã©"]


class Post(NamedTuple):
    number: int
    account: int
    text: str
    moment: datetime
    parent: int | None  # for Slack, the first message of its thread


def random_posts(seed, size=30, breaks=True):
    rng = Random(seed)
    moment = datetime(2024, 12, 30, 22, 50, tzinfo=UTC)
    posts = []
    for number in range(size):
        moment += timedelta(minutes=rng.choice([1, 1, 7, 300, 700]))
        lines = [" ".join(rng.choices(PIECES, k=3)) for _ in range(rng.choice([1, 1, 1 + breaks]))]
        parent = rng.randrange(number) if number and rng.random() < 0.4 else None
        if parent is not None and posts[parent].parent is not None:
            parent = posts[parent].parent
        posts.append(Post(number, rng.randrange(len(NAMES)), "\n".join(lines), moment, parent))
    return posts


def slack(posts):
    parents = {post.parent for post in posts}
    messages = []
    for post in posts:
        text = post.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        message = {"user": f"U{post.account}", "type": "message", "text": text}
        message["ts"] = f"{post.moment.timestamp():.6f}"
        message["user_profile"] = {"real_name": NAMES[post.account], "display_name": ""}
        if post.parent is not None or post.number in parents:
            first = post if post.parent is None else posts[post.parent]
            message["thread_ts"] = f"{first.moment.timestamp():.6f}"
        messages.append(message)
    return json.dumps(messages, indent=4)


def discord(posts):
    messages = []
    for post in posts:
        message = {"id": str(10**18 + post.number), "type": "Default", "content": post.text}
        message["timestamp"] = post.moment.isoformat(timespec="milliseconds")
        message["author"] = {"id": str(post.account), "name": "x", "nickname": NAMES[post.account]}
        if post.parent is not None:
            message |= {"type": "Reply", "reference": {"messageId": str(10**18 + post.parent)}}
        messages.append(message)
    return json.dumps({"guild": {}, "channel": {"name": "help"}, "messages": messages}, indent=2)


def discord_text(posts):
    header = f"{'=' * 62}\nGuild: Club\nChannel: help\n{'=' * 62}\n\n"
    return header + log("[%m/%d/%Y %I:%M %p] ", "{}\n{}\n\n", NAMES)(posts)


def telegram(posts):
    messages = []
    for post in posts:
        message = {"id": post.number + 5, "type": "message", "date": post.moment.isoformat()[:19]}
        message |= {"from": NAMES[post.account], "from_id": f"user{post.account}"}
        message["date_unixtime"] = str(int(post.moment.timestamp()))
        spans = [post.text[:2], {"type": "bold", "text": post.text[2:]}]
        message["text"] = spans if post.number % 2 else post.text
        if post.parent is not None:
            message["reply_to_message_id"] = post.parent + 5
        messages.append(message)
    return json.dumps({"name": "help", "id": 1, "messages": messages}, ensure_ascii=False, indent=1)


def messenger(posts):
    def as_bytes(text):
        return "".join(map(chr, text.encode()))

    messages = [
        {
            "sender_name": as_bytes(NAMES[post.account]),
            "timestamp_ms": int(post.moment.timestamp() * 1000),
            "content": as_bytes(post.text),
        }
        for post in reversed(posts)
    ]
    return json.dumps({"participants": [], "messages": messages, "title": "help"}, indent=2)


def encrypted_messenger(posts):
    messages = [
        {"senderName": NAMES[p.account], "text": p.text, "timestamp": p.moment.timestamp() * 1000}
        for p in posts
    ]
    return json.dumps({"participants": NAMES, "threadName": "help", "messages": messages})


def log(stamp, line, names):
    def write(posts):
        return "".join(
            post.moment.strftime(stamp) + line.format(names[post.account], post.text) + "\n"
            for post in posts
        )

    return write


WRITERS = {
    "slack.json": slack,
    "discord.json": discord,
    "discord-text.txt": discord_text,
    "telegram.json": telegram,
    "messenger.json": messenger,
    "messenger-encrypted.json": encrypted_messenger,
    "whatsapp-us.txt": log("%m/%d/%y, %I:%M\u202f%p - ", "{}: {}", NAMES),
    "whatsapp-brazil.txt": log("%d/%m/%Y %H:%M - ", "{}: {}", NAMES),
    "whatsapp-ios.txt": log("[%d.%m.%y, %H:%M:%S] ", "\u202a{}\u202c: {}", NAMES),
    "whatsapp-finland.txt": log("[%d.%m.%Y klo %H.%M.%S] ", "{}: {}", NAMES),
    "whatsapp-sweden.txt": log("%Y-%m-%d %H:%M - ", "{}: {}", NAMES),
    "whatsapp-web.txt": log("[%H:%M, %d/%m/%Y] ", "{}: {}", NAMES),
    "irc-znc.log": log("[%H:%M:%S] ", "<{}> {}", NICKS),
    "irc-irssi.log": log("%H:%M ", "< {}> {}", NICKS),
    "irc-dated.txt": log("[%Y-%m-%d %H:%M:%S] ", "<@{}> {}", NICKS),
    "irc-hexchat.log": log("%b %d %H:%M:%S ", "<{}>\t{}", NICKS),
    "irc-weechat.weechatlog": log("%Y-%m-%d %H:%M:%S\t", "+{}\t{}", NICKS),
}
