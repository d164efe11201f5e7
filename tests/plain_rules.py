"""A course's rules for one runner, as the manual states them, in plain Python."""

from parqour.worlds.course.blocks import COMPASS
from parqour.worlds.course.layouts.factory import Factory
from parqour.worlds.course.schema import COMMANDS


class PlainCourse:
    def __init__(self, course, layout):
        factory = Factory(course)
        self.course, self.kinds = course, course.all_blocks
        _, (ground,), (pieces,) = factory.draw([layout])
        columns, tracks, names = (
            list(factory.stock.columns),
            list(factory.stock.tracks),
            list(self.kinds),
        )
        self.columns = {
            (x, z): columns[n] for z, row in enumerate(ground) for x, n in enumerate(row)
        }
        self.pieces = [(p, tracks[p["track"]], names[p["block"]]) for p in pieces]
        self.width, self.start = factory.width, (factory.rules.start_x, 1, factory.rules.start_z)
        self.lines = {
            row: s.checkpoint
            for row, s in zip(factory.last_rows.tolist(), course.section, strict=True)
            if s.checkpoint is not None and row != self.start[2]
        }
        self.marks = {
            (x, first + z): mark
            for first, s in zip(factory.first_rows.tolist(), course.section, strict=True)
            for z, row in enumerate(s.settings.get("map", "").split())
            for x, mark in enumerate(row)
            if mark in course.checkpoint_cells
        }
        self.height = factory.stock.height
        self.at, self.time, self.paid, self.termination = self.start, 0, [], None

    def place_of(self, piece, track, time):
        stop = track[(time + piece["lead"]) % len(track)]
        return (piece["x"] + stop.east, piece["z"] + stop.south), stop.present

    def mover_in(self, x, y, z):
        for piece, track, name in reversed(self.pieces):
            foot = piece["y"] + track[(self.time + piece["lead"]) % len(track)].up
            here = self.place_of(piece, track, self.time) == ((x, z), True)
            if here and 0 <= y - foot < piece["height"]:
                return piece, track, name
        return None

    def block(self, x, y, z):
        if (x, z) not in self.columns:
            return "glass"
        column, mover = self.columns[x, z], self.mover_in(x, y, z)
        return mover[2] if mover else column[y] if 0 <= y < len(column) else "air"

    def solids(self, x, levels, z):
        return {name for y in levels if self.kinds[name := self.block(x, y, z)].solid}

    def move(self, east, up, south):
        x, y, z = self.at
        bumped = self.solids(x, range(y + 2, y + 2 + up), z) or self.solids(
            x + east, (y + up, y + up + 1), z + south
        )
        self.at = self.at if bumped else (x + east, y + up, z + south)
        return bumped

    def fall(self):
        x, y, z = self.at
        while y > 0 and not self.solids(x, [y - 1], z):
            y -= 1
        self.at = x, y, z

    def touching(self):
        x, y, z = self.at
        column = [self.block(x, level, z) for level in range(y + 2)]
        near = {name for name in column[max(0, y - 1) :] if self.kinds[name].touch != "bump"}
        return near | {name for name in column if self.kinds[name].touch == "above"}

    def footing(self):
        x, y, z = self.at
        return self.kinds[self.block(x, y - 1, z)]

    def pass_checkpoints(self):
        x, _, z = self.at
        start, reward = self.start[2], 0
        for row in sorted(self.lines, key=lambda row: abs(row - start)):
            if row not in self.paid and min(start, z) <= row <= max(start, z):
                self.paid, reward = [*self.paid, row], reward + self.lines[row]
        mark = self.marks.get((x, z), "")
        if mark > max((one for one in self.paid if isinstance(one, str)), default=""):
            self.paid, reward = [*self.paid, mark], reward + self.course.checkpoint_cells[mark]
        return reward

    def glide(self, east, south):
        """Return the blocks touched or bumped on the way, and what checkpoints gave."""
        met, reward = set(), 0
        while (footing := self.footing()).slippery or footing.bounce:
            if any(self.kinds[name].ends for name in self.touching()):
                break
            met, reward, before = met | self.touching(), reward + self.pass_checkpoints(), self.at
            if footing.bounce:
                self.move(0, 1, 0), self.move(0, 1, 0)
                for _ in range(footing.bounce):
                    reward += self.pass_checkpoints()
                    self.move(east, 0, south)
            else:
                met |= self.move(east, 0, south)
            self.fall()
            if self.at[::2] == before[::2]:
                break
        return met, reward

    def settle(self, bumped, way=(0, 0)):
        """Return what it pays to have arrived here going that way, and whether the runner fell."""
        met, reward = self.glide(*way) if any(way) else (set(), 0)
        bumped, fell = bumped | met, self.at[1] == 0
        reward += 0 if fell else self.pass_checkpoints()
        blocks = [self.kinds[name] for name in bumped | (set() if fell else self.touching())]
        terminations = {block.ends for block in blocks}
        self.termination = (
            "fail" if "fail" in terminations else "goal" if "goal" in terminations else None
        )
        if self.termination:
            self.at = self.at[0], min(self.at[1], self.height), self.at[2]
        if fell:
            self.at = self.refuge()
        return reward + sum(block.reward for block in blocks) + fell * self.course.fall_reward, fell

    @staticmethod
    def has_room(column, y):
        return [block.solid for block in column[y - 1 : y + 2]] == [True, False, False]

    def refuge(self):
        crossed = {
            self.place_of(p, track, t)[0] for p, track, _ in self.pieces for t in range(len(track))
        }
        latest = self.paid[-1] if self.paid else self.start[2]
        if isinstance(latest, str):
            cells = [cell for cell, mark in self.marks.items() if mark == latest]
            middle = [sum(axis) / len(cells) for axis in zip(*cells, strict=True)]
            x, z = min(cells, key=lambda c: abs(c[0] - middle[0]) + abs(c[1] - middle[1]))
            return x, 1, z
        behind = [
            z for z in self.lines if min(latest, self.start[2]) <= z <= max(latest, self.start[2])
        ]
        for z in sorted(behind, key=lambda z: abs(z - latest)):
            for x in sorted(range(self.width), key=lambda x: abs(x - self.width // 2)):
                column = [self.kinds[name] for name in (*self.columns[x, z], "air", "air")]
                y = next((y for y in range(1, len(column) - 1) if self.has_room(column, y)), 0)
                unsafe = any(b.reward < 0 or b.ends or b.belt for b in column[y - 1 : y + 2])
                if y and not unsafe and (x, z) not in crossed:
                    return x, y, z
        return self.start

    def step(self, action):
        total, commands = self.course.reward_of(action), self.course.commands_of(action)
        for index, command in enumerate(commands):
            east, up, south = COMMANDS[command]
            bumped, in_the_air = self.move(east, up, south), up and index < len(commands) - 1
            if not in_the_air:
                self.fall()
            reward, fell = self.settle(bumped, (0, 0) if bumped or in_the_air else (east, south))
            total += self.course.command_reward + reward
            if fell or self.termination:
                break
        return total if self.termination else total + self.meet_movers()

    def shove(self, mover):
        piece, track, _ = mover
        a, b = (track[(t + piece["lead"]) % len(track)] for t in (self.time - 1, self.time))
        return b.east - a.east, b.up - a.up, b.south - a.south

    def meet_movers(self):
        (x, y, z), touching, struck, way = self.at, self.touching(), set(), (0, 0)
        carrier, belt = self.mover_in(x, y - 1, z), self.footing().belt
        self.time += 1
        if carrier and any(self.shove(carrier)) and self.shove(carrier)[1] >= 0:
            struck = self.move(*self.shove(carrier))
        if belt and not self.move(COMPASS[belt][0], 0, COMPASS[belt][1]):
            way = COMPASS[belt]
        now = self.at
        if pusher := self.mover_in(*now) or self.mover_in(now[0], now[1] + 1, now[2]):
            struck, way = struck | {pusher[2]}, self.shove(pusher)[::2]
            if self.move(*self.shove(pusher)):
                self.at = now[0], 0, now[2]
        self.fall()
        disturbed = struck or self.at != (x, y, z) or self.touching() - touching - {"air"}
        way = (0, 0) if self.at[::2] == (x, z) else way
        return self.settle(struck, way)[0] if disturbed else 0
