"""The floor plan of Malmo's maze: a field that loses random cells but keeps a route.

Every draw from the generator is in Malmo's order. A cell is x + z * width.
"""

import math
from collections import deque

import numpy as np

from parqour.errors import InputError
from parqour.missions.reading.java_random import JavaRandom

_SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
_CORNERS = ((-1, 1), (-1, -1), (1, 1), (1, -1))
PATIENCE = 100_000  # Draws for an end cell. Where none fits, Malmo tries for ever.


class Field:
    def __init__(self, width: int, length: int, diagonals: bool, random: JavaRandom) -> None:
        self.width, self.length, self.diagonals, self.random = width, length, diagonals, random
        self.open = [True] * (width * length)
        self.start = self.end = 0
        self.route: list[int] = []
        ways = _SIDES + _CORNERS * diagonals
        self._beside = [
            [
                x + dx + (z + dz) * width
                for dx, dz in ways
                if 0 <= x + dx < width and 0 <= z + dz < length
            ]
            for z in range(length)
            for x in range(width)
        ]

    def carve(self, chance: float, variance: float, start_at_edge: bool, end_at_edge: bool) -> None:
        cells, random = len(self.open), self.random
        share = np.float32(
            float(np.float32(chance))
            + (random.next_float() - 0.5) * 2 * float(np.float32(variance))
        )
        budget = cells - int(np.float32(cells) * share.clip(0, 1))  # The cells that remain.
        budget = self.length if budget < 2 else budget
        offset = max(0, self.length - budget) if end_at_edge else 0
        x, z = random.next_int(self.width), offset + random.next_int(self.length - offset)
        if start_at_edge:
            z, budget = 0, self.length if offset else budget
        self.start, self.end = x + z * self.width, self._choose_end(x, z, budget, end_at_edge)
        self._remove(cells - budget, budget)

    def _choose_end(self, x: int, z: int, budget: int, at_edge: bool) -> int:
        anywhere = budget > self.width + self.length
        reach = max(self.width, self.length) if anywhere else budget - 1
        west, north = max(0, x - reach), max(0, z - reach)
        across, down = (
            min(self.width, x + reach + 1) - west,
            min(self.length, z + reach + 1) - north,
        )
        for _ in range(PATIENCE):
            end_x, drawn_z = west + self.random.next_int(across), north + self.random.next_int(down)
            end_z = self.length - 1 if at_edge else drawn_z
            apart = (abs(end_x - x), abs(end_z - z))
            near = (max(apart) if self.diagonals else sum(apart)) < budget
            if (end_x, end_z) != (x, z) if anywhere else near:
                return end_x + end_z * self.width
        raise InputError("no end cell fits this maze. Enlarge it, or lower GapProbability.")

    def _remove(self, gaps: int, budget: int) -> None:
        order, tried, stale = list(range(len(self.open))), 0, True
        self.route = self._shortest()
        on_route = set(self.route)
        while gaps and tried < len(order):
            slot = tried + self.random.next_int(len(order) - tried)
            cell, order[slot] = order[slot], order[tried]
            tried += 1
            if cell in (self.start, self.end):
                continue
            self.open[cell] = False
            if stale or cell in on_route:
                route = self._shortest()
                stale = not 0 < len(route) <= budget
                if stale:
                    self.open[cell] = True
                    continue
                self.route, on_route = route, set(route)
            gaps -= 1

    def _shortest(self) -> list[int]:
        came_from, queue = {self.start: self.start}, deque([self.start])
        while queue and self.end not in came_from:
            for cell in self._beside[here := queue.popleft()]:
                if self.open[cell] and cell not in came_from:
                    came_from[cell] = here
                    queue.append(cell)
        route = [self.end] * (self.end in came_from)
        while route and route[-1] != self.start:
            route.append(came_from[route[-1]])
        return route[::-1]

    def waypoints(self, count: int) -> set[int]:
        """Draw from the cells in reach, short of the end. Malmo's search can list the start too."""
        listed, seen, queue = [], {self.end}, deque([self.start])
        while queue:
            for cell in self._beside[queue.popleft()]:
                if self.open[cell] and cell not in seen:
                    seen.add(cell)
                    listed.append(cell)
                    queue.append(cell)
        for index in range(min(count, len(listed))):
            slot = index + self.random.next_int(len(listed) - index)
            listed[index], listed[slot] = listed[slot], listed[index]
        return set(listed[:count])

    def corners(self, clearance: float) -> list[int]:
        """Return the cells between the route's ends that are left once it is pulled straight."""
        corners, anchor = [], self.start
        for middle, ahead in zip(self.route[1:], self.route[2:], strict=False):
            if not self._in_sight(anchor, ahead, clearance):
                corners.append(anchor := middle)
        return corners

    def _in_sight(self, source: int, target: int, clearance: float) -> bool:
        (z1, x1), (z2, x2) = divmod(source, self.width), divmod(target, self.width)
        samples = math.ceil(5 * math.sqrt((x2 - x1) ** 2 + (z2 - z1) ** 2))
        offsets = {(0.0, 0.0)} | {(a * clearance, b * clearance) for a, b in _CORNERS}
        for sample in range(samples):
            x, z = (
                x1 + 0.5 + (x2 - x1) * (sample / samples),
                z1 + 0.5 + (z2 - z1) * (sample / samples),
            )
            if not all(self.open[int(x + dx) + int(z + dz) * self.width] for dx, dz in offsets):
                return False
        return True
