"""The pieces that encoders and heads are made of. All work on flat, unpadded rows."""
