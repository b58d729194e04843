import pytest

import taulens as tl


@pytest.fixture
def audit_paths():
    def load_and_audit(*paths, check=None, **load_options):
        findings = tl.audit(tl.load(*paths, **load_options))
        return findings.filter(check=check) if check else findings

    return load_and_audit
