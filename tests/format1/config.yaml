# What made the files beside it, in this folder: maskestra fit --config config.yaml --out RUN
# They are synthetic, and must never be made again: every later version has to open them.
model:
  encoder:
    class_path: RoleAware
    init_args: {vocabulary: 300, embedding: 8, hidden: 4, role_embedding: 2, layers: 1, feedforward: 8}
  heads:
    word: WordHead
    role: RoleHead
    sentence: SentenceHead
    reference: ReferenceHead
    tag: {class_path: TagHead, init_args: {crf: true}}
    summary: {class_path: SummaryHead, init_args: {most_tokens: 12}}
    link: {class_path: LinkHead, init_args: {hidden: 4, layers: 1}}
  learning_rate: 0.03
data: {train: dialogues.jsonl, val: dialogues.jsonl, references: references.jsonl}
trainer: {max_epochs: 2, precision: 32, accelerator: cpu}
