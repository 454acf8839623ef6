"""An encoder and its heads as a plain torch module, its folder, and prediction."""
