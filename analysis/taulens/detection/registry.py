"""The registered detectors, and the cache of their outputs."""

from weakref import WeakKeyDictionary

from taulens.core.notes import warn_note
from taulens.detection.custom import list_custom_detectors
from taulens.detection.detector import Detector, DetectorOutput
from taulens.detection.labels import AGENT_LABEL_DETECTOR, LABEL_DETECTOR
from taulens.detection.llm_reviews import LLM_REVIEW_DETECTOR
from taulens.detection.replays import REPLAY_DETECTOR
from taulens.detection.reviews import REVIEW_DETECTOR
from taulens.detection.rules.agent_rules import AGENT_RULE_DETECTOR
from taulens.detection.rules.registry import RULE_DETECTOR
from taulens.study.study import Study

DETECTORS = {
    detector.source: detector
    for detector in (
        RULE_DETECTOR,
        REVIEW_DETECTOR,
        LLM_REVIEW_DETECTOR,
        LABEL_DETECTOR,
        AGENT_RULE_DETECTOR,
        AGENT_LABEL_DETECTOR,
        REPLAY_DETECTOR,
    )
}
"""The built-in ones by source, in the order of results. Sources are never pooled."""

_output_cache: WeakKeyDictionary[Study, dict[Detector, DetectorOutput]] = WeakKeyDictionary()


def apply_detector(study: Study, detector: Detector) -> DetectorOutput:
    """Return the output of `detector`, which is cached for the lifetime of `study`."""
    outputs = _output_cache.setdefault(study, {})
    if detector not in outputs:
        outputs[detector] = detector.detect(study)
    return outputs[detector]


def apply_detectors(study: Study, actor: str | None = "user") -> dict[Detector, DetectorOutput]:
    """Return the output of each detector of `actor`, or of any, that has input for some run."""
    detectors = (*DETECTORS.values(), *list_custom_detectors(study))
    outputs = {d: apply_detector(study, d) for d in detectors if actor in (None, d.actor)}
    return {
        detector: output
        for detector, output in outputs.items()
        if detector.covers_every_run or output.run_notes.height
    }


def warn_unmatched_ids(study: Study) -> None:
    """Issue a warning for each label or review file that does not match the simulations."""
    for detector in (REVIEW_DETECTOR, LLM_REVIEW_DETECTOR, LABEL_DETECTOR, AGENT_LABEL_DETECTOR):
        for note in apply_detector(study, detector).unmatched_notes:
            warn_note(note)
