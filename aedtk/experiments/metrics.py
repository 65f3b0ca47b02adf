"""The figures that RESULTS.md shows, by their keys in score.json, in the order of its columns."""

METRICS = {
    "suited_event.macro_f1": "Event macro F1",
    "suited_event.micro_f1": "Event micro F1",
    "segment.macro_f1": "Segment macro F1",
    "frame.macro_f1": "Frame macro F1",
    "event.macro_f1": "DCASE event macro F1",
    "segment.micro_f1": "Segment micro F1",
    "segment.error_rate": "Segment error rate",
    "psds1": "PSDS1",
    "psds2": "PSDS2",
    "tagging.accuracy": "Accuracy",
    "tagging.eer": "EER",
    "tagging.map": "mAP",
    "tagging.auc": "AUC",
    "tagging.macro_f1": "Clip macro F1",
    "exact_match.frames": "Frame sets right",
    "exact_match.clips": "Clip sets right",
}
BY_CLASS = {
    "suited_event.macro_f1": "Event F1",
    "suited_event.count_error": "Count error",
    "segment.macro_f1": "Segment F1",
    "frame.macro_f1": "Frame F1",
    "tagging.eer": "EER",
}
BY_FOLD = ["suited_event.macro_f1", "segment.macro_f1", "tagging.accuracy", "tagging.eer"]
