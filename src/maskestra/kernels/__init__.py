"""All that knows the hardware. Each trick stands beside a plain torch form."""
