"""All that knows the hardware: devices, precision, oneDNN, fused cells and the allocator.

Each speed trick stands beside a plain torch form. The plain form runs wherever the trick does not
apply, and the tests compare the two. A trick that calls a private operator of torch is first tried
on a small sample (see `probe`), and is left unused if this torch lacks it or gives other numbers.
"""
