"""The Travelling Merchant of Neufeld, Ciabattoni and Tulcan (JURIX 2024), with a Markov state."""
