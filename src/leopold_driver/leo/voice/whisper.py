"""The program that uses the `voice` extra. As a process of its own it can be killed, and frees its memory.

Its arguments are `fetch REPOSITORY FOLDER`, or `transcribe FOLDER MOST_SECONDS AUDIO`.
"""

import os
import sys

_RATE = 16_000
_MOST_THREADS = 4
_LIKELY_NO_SPEECH = 0.6
_FILES = ["config.json", "preprocessor_config.json", "model.bin", "tokenizer.json", "vocabulary.*"]


def fetch(repository: str, folder: str) -> None:
    # faster-whisper's own download hides its progress.
    from huggingface_hub import snapshot_download

    snapshot_download(repository, local_dir=folder, allow_patterns=_FILES)


def transcribe(folder: str, most_seconds: str, audio: str) -> None:
    os.environ["HF_HUB_OFFLINE"] = "1"
    from ctranslate2 import set_random_seed
    from faster_whisper import WhisperModel, decode_audio
    from faster_whisper.vad import get_speech_timestamps

    samples = decode_audio(audio, sampling_rate=_RATE)
    # The length that Telegram gives is only the sender's word, and is rounded.
    if len(samples) // _RATE > int(most_seconds):
        sys.exit(f"The recording is longer than {most_seconds} seconds.")
    # Whisper makes up words for silence and noise, so it is given only what holds speech.
    if not get_speech_timestamps(samples):
        return
    # A note that is taken up again after a kill must give the words that were shown.
    set_random_seed(1)
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=threads)
    # It can repeat itself without end when it is given its own last words.
    found, _ = model.transcribe(samples, vad_filter=True, condition_on_previous_text=False)
    segments = list(found)
    # The start of a hum passes for speech above. Only a whole note is dropped, since a gap would go unseen.
    if all(segment.no_speech_prob > _LIKELY_NO_SPEECH for segment in segments):
        return
    sys.stdout.buffer.write("".join(segment.text for segment in segments).encode())


def main(job: str, *arguments: str) -> None:
    try:
        if job == "fetch":
            fetch(*arguments)
        else:
            transcribe(*arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
