"""Simulated channels that all the development speakers share, from which a fit learns what is not a voice."""

from functools import partial

from voxatom.systems.recordings import DevelopmentCopy

WEIGHT = 1 / 6
"""How often each is drawn, beside a copy of the usual weight."""

_shared = partial(DevelopmentCopy, one_channel=True, share=0.15)

# There is no change of speed. No measure shows one, so the fit could only distrust all speech.
# Nor is there a gate. Silent pauses hide the noise under the speech from every measure, so a fit that had
# met clean gated speech would trust noisy gated speech and coarse samples too. The guard keeps all three out.
CHANNELS = (
    _shared(band=(300, 3400)),
    _shared(band=(0, 3900), codec="mu-law", filter="random"),
    _shared(room="simulated"),
    _shared(room="distant"),
    _shared(room="simulated", filter="random"),
    _shared(room="distant", filter="random"),
    _shared(noise="coloured", snr=12),
    _shared(noise="hvac", snr=20),
    _shared(noise="hum", snr=15),
    _shared(noise="tone", snr=15),
    _shared(compress=30),
    _shared(codec="mp3-low"),
    _shared(noise="coloured", snr=20, denoiser="afftdn"),
    _shared(noise="hvac", snr=15, denoiser="subtraction"),
    _shared(clip=20),
)
