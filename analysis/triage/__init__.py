"""The operator's word on findings. It runs last, so that a mute reaches the alerts of every stage."""
