"""Records, requests and results: plain data, validated once for every surface."""
