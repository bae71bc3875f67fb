"""Making a calibrated model of a pretrained network, on the user's machine."""
