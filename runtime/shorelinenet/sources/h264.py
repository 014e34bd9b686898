"""A frame that is missing from an H.264 stream, which FFmpeg paints over without a word.

H.264 numbers the frames that others build on, so that a gap can be seen. The names are those of ITU-T H.264, 7.3.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_SLICE, _IDR_SLICE, _SEQUENCE_PARAMETERS = 1, 5, 7
_PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}
_START_CODE = re.compile(b"\0\0\1")
_SLICE_HEADER_BYTES, _PARAMETERS_BYTES = 16, 1024  # enough to reach the fields that are read


class _Bits:
    """Raises ValueError past the end."""

    def __init__(self, unit: bytes) -> None:
        payload = unit[1:].replace(b"\0\0\3", b"\0\0")
        self._bits = f"{int.from_bytes(payload, 'big'):0{8 * len(payload)}b}"
        self._at = 0

    def fixed(self, count: int) -> int:
        self._at += count
        return int(self._bits[self._at - count : self._at], 2)

    def golomb(self) -> int:
        zeros = self._bits.index("1", self._at) - self._at
        return self.fixed(2 * zeros + 1) - 1


class _Numbering(NamedTuple):
    bits: int
    has_colour_plane_id: bool
    may_skip: bool
    may_repeat: bool  # the two fields of an interlaced frame share a number


class H264Check:
    """Give it one stream's packets in order. `extradata` is what the container says of the codec."""

    def __init__(self, extradata: bytes) -> None:
        self._numbering: _Numbering | None = None
        self._last_reference: int | None = None
        self._length_bytes = 0  # before each unit, as in MP4; without it, start codes part them
        with suppress(ValueError, IndexError):
            if extradata.startswith(b"\1"):
                self._length_bytes = (extradata[4] & 3) + 1
                self._numbering = _numbering(_Bits(extradata[8:]))
            else:
                self._has_gap(extradata)

    def finds_gap(self, packet: bytes) -> bool:
        """Whether the packet builds on a frame that never came."""
        try:
            return self._has_gap(packet)
        except (ValueError, IndexError):
            return False  # the decoder objects to a broken header itself

    def _has_gap(self, packet: bytes) -> bool:
        for start in self._unit_starts(packet):
            kind = packet[start] & 0x1F
            if kind == _SEQUENCE_PARAMETERS:
                self._numbering = _numbering(_Bits(packet[start : start + _PARAMETERS_BYTES]))
            elif kind in (_SLICE, _IDR_SLICE) and self._numbering:
                return self._slice_has_gap(packet[start : start + _SLICE_HEADER_BYTES], self._numbering)
        return False

    def _unit_starts(self, packet: bytes) -> Iterator[int]:
        if not self._length_bytes:
            yield from (code.end() for code in _START_CODE.finditer(packet))
            return
        at = 0
        while (start := at + self._length_bytes) < len(packet):
            yield start
            at = start + int.from_bytes(packet[at:start], "big")

    def _slice_has_gap(self, unit: bytes, numbering: _Numbering) -> bool:
        bits = _Bits(unit)
        for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
            bits.golomb()
        if numbering.has_colour_plane_id:
            bits.fixed(2)
        number, last = bits.fixed(numbering.bits), self._last_reference
        is_reference = bool(unit[0] & 0x60)
        self._last_reference = number if is_reference else number - 1
        if last is None or unit[0] & 0x1F == _IDR_SLICE or numbering.may_skip:
            return False
        step = (number - last) % 2**numbering.bits
        return step != 1 and not (step == 0 and numbering.may_repeat)


def _numbering(bits: _Bits) -> _Numbering:
    profile = bits.fixed(8)
    bits.fixed(16)  # constraints and level
    bits.golomb()  # seq_parameter_set_id
    has_colour_plane_id = False
    if profile in _PROFILES_WITH_CHROMA_FORMAT:
        is_full_chroma = bits.golomb() == 3
        has_colour_plane_id = is_full_chroma and bool(bits.fixed(1))
        for _ in ("bit_depth_luma", "bit_depth_chroma"):
            bits.golomb()
        bits.fixed(1)  # qpprime_y_zero_transform_bypass_flag
        if bits.fixed(1):
            _skip_scaling_lists(bits, 12 if is_full_chroma else 8)
    number_bits = bits.golomb() + 4
    _skip_picture_order(bits)
    bits.golomb()  # max_num_ref_frames
    may_skip = bool(bits.fixed(1))
    for _ in ("pic_width_in_mbs", "pic_height_in_map_units"):
        bits.golomb()
    return _Numbering(number_bits, has_colour_plane_id, may_skip, may_repeat=not bits.fixed(1))


def _skip_scaling_lists(bits: _Bits, count: int) -> None:
    for index in range(count):
        if bits.fixed(1):
            scale = 8
            for _ in range(16 if index < 6 else 64):
                code = bits.golomb()
                scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
                if not scale:
                    break


def _skip_picture_order(bits: _Bits) -> None:
    order_type = bits.golomb()
    if order_type == 0:
        bits.golomb()  # log2_max_pic_order_cnt_lsb
    elif order_type == 1:
        bits.fixed(1)  # delta_pic_order_always_zero_flag
        for _ in ("offset_for_non_ref_pic", "offset_for_top_to_bottom_field"):
            bits.golomb()
        for _ in range(bits.golomb()):
            bits.golomb()  # offset_for_ref_frame
