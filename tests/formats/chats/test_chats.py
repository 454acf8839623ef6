import json

from samples import json_lines

import maskestra


def test_messages_keep_what_is_not_text(read):
    image = {"type": "image_url", "image_url": "x"}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "What?"}, image]},
        {"role": "assistant", "content": None, "tool_calls": [1]},
    ]
    assert read("a.jsonl", json.dumps({"messages": messages}), None).utterances == [
        {"speaker": "user", "role": "user", "text": "What?", "attachments": [image]},
        {"speaker": "assistant", "role": "assistant", "text": "", "tool_calls": [1]},
    ]


def test_a_convokit_folder(tmp_path, caplog):
    def said(id, conversation, time, parent):
        own = {"id": id, "conversation_id": conversation, "speaker": "ana", "text": id}
        return own | {"reply-to": parent, "timestamp": time, "meta": {"act": "x"}, "vectors": []}

    rows = [said("b", "a", 2, "a"), said("z", "z", 0, None), said("a", "a", 1, None)]
    (tmp_path / "utterances.jsonl").write_text(json_lines(rows))
    (tmp_path / "speakers.json").write_text('{"ana": {"meta": {"role": "host"}, "vectors": []}}')
    (tmp_path / "conversations.json").write_text('{"a": {"meta": {"topic": "t"}}}')
    first, second = maskestra.read(tmp_path)
    assert (first.id, first["topic"], second.id) == ("a", "t", "z")
    assert first.links == [{"source": 0, "target": 1}]
    own = {"speaker": "ana", "id": "b", "text": "b", "timestamp": 2, "role": "host", "act": "x"}
    assert first.utterances[1] == own
    (tmp_path / "utterances.jsonl").write_text(json_lines([*rows, said("c", "a", 3, "gone")]))
    first, _ = maskestra.read(tmp_path)
    assert (first.links, first.links_annotated) == ([{"source": 0, "target": 1}], [0, 1])
    assert "left out 1 broken link" in caplog.text
