"""Kumar et al. (2018), Dialogue Act Sequence Labeling using Hierarchical Encoder with CRF."""

from maskestra.encoders.hierarchical import Hierarchical


class HBLSTMCRF(Hierarchical):
    """A word BiLSTM, its last states as the utterance, a dialogue BiLSTM, and a CRF for tags."""

    crf = True
