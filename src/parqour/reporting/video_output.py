"""Frames to a file or a window."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image

from parqour._util.files import check_output, whole_output
from parqour.errors import InputError, blame
from parqour.render.video import FPS, FRAMES_PER_STEP, Video

MAX_GIF_BYTES = 10**9  # Its frames are all held at once.
VIDEOS = (".mp4", ".gif")


def present(make_video: Callable[[], Video], out: Path | None) -> None:
    if out is None:
        with window("write a video with --out FILE.mp4") as screen:
            for frame in make_video():
                if screen.show(frame) is None:
                    return
    else:
        check_video(out)
        save(make_video(), out)


def check_video(path: Path) -> None:
    check_output(path, "a video", VIDEOS)


def save(video: Video, path: Path) -> None:
    check_video(path)
    first = next(video)
    with whole_output(path) as scratch:
        if path.suffix.lower() == ".gif":
            _save_gif(islice(chain([first], video), 0, None, 2), scratch)
        else:
            with blame(path):
                save_mp4(chain([first], video), first.shape, scratch)


def save_mp4(video: Video, shape: tuple[int, ...], path: Path, rate: int = FPS) -> None:
    """imageio's own writer ignores ffmpeg's exit status, so this runs the program itself."""
    options = (
        f"-v error -y -f rawvideo -pix_fmt rgb24 -s {shape[1]}x{shape[0]} -r {rate} -i - "
        "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2:color=white "  # H.264 needs even sides.
        "-c:v libx264 -pix_fmt yuv420p -crf 24 -movflags +faststart "
        "-preset superfast -x264-params mbtree=1:rc-lookahead=5"  # Those halve the file for free.
    )
    with TemporaryFile() as log:
        try:
            command = [imageio_ffmpeg.get_ffmpeg_exe(), *options.split(), path.absolute()]
            ffmpeg = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        except (RuntimeError, OSError) as error:
            raise InputError(
                f"ffmpeg cannot be run ({error}). Install it, or write a .gif."
            ) from None
        with suppress(BrokenPipeError), ffmpeg:
            assert ffmpeg.stdin is not None
            for frame in video:
                ffmpeg.stdin.write(frame.tobytes())
        if ffmpeg.wait() or not (path.exists() and path.stat().st_size):
            log.seek(0)
            said = log.read().decode(errors="replace").strip().splitlines()[:1]
            raise InputError(" ".join([f"ffmpeg failed, with status {ffmpeg.returncode}.", *said]))


def _save_gif(video: Video, path: Path) -> None:
    """One palette for all frames keeps the colours from flickering."""
    frames: list[np.ndarray] = []
    for frame in video:
        frames.append(frame)
        if len(frames) * frame.nbytes > MAX_GIF_BYTES:
            raise InputError("this video is too large for a GIF. Lower --size, or write a .mp4.")
    samples = np.concatenate(frames[:: max(1, len(frames) // 12)])[::2, ::2]
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (
        Image.fromarray(f).quantize(palette=palette, dither=Image.Dither.NONE) for f in frames
    )
    first.save(path, save_all=True, append_images=rest, duration=2000 // FPS, loop=0)


SHIFT = "shift+"  # Before the name of a key that was pressed with it.


class Window:
    def __init__(self, pygame: Any) -> None:
        self._pygame, self._clock = pygame, pygame.time.Clock()

    def show(self, frame: np.ndarray) -> list[str] | None:
        """Show a frame in its turn. Return the keys pressed, or None if the user has left."""
        pygame, size = self._pygame, frame.shape[1::-1]
        surface = pygame.display.get_surface()
        if surface is None or surface.get_size() != size:
            surface = pygame.display.set_mode(size)
        pygame.surfarray.blit_array(surface, frame.swapaxes(0, 1))
        pygame.display.flip()
        self._clock.tick(FPS)
        events = pygame.event.get()
        keys = [
            SHIFT * bool(pygame.key.get_mods() & pygame.KMOD_SHIFT) + pygame.key.name(event.key)
            for event in events
            if event.type == pygame.KEYDOWN
        ]
        return None if "escape" in keys or any(e.type == pygame.QUIT for e in events) else keys


@contextmanager
def window(otherwise: str) -> Iterator[Window]:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    try:
        pygame.display.init()
        # With no screen, SDL falls back on a driver whose windows nobody can see.
        unseen = pygame.display.get_driver() in ("offscreen", "dummy")
    except pygame.error:
        unseen = True
    try:
        if unseen:
            raise InputError(
                f"there is no display to open a window on. Use a desktop, or {otherwise}."
            )
        pygame.display.set_caption("Parqour")
        pygame.key.set_repeat(250, 1000 * FRAMES_PER_STEP // FPS)
        yield Window(pygame)
    finally:
        pygame.quit()
