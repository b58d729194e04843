"""Load runs into a `Study`: discovery, deduplication, merging, notes, task scores, provenance."""
