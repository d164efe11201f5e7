"""A course's rules for one runner, as the manual states them, in plain Python."""

from parqour.sim.layouts.factory import Factory
from parqour.worlds.course import COMMANDS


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
        self.checkpoints = [
            (row, s.checkpoint)
            for row, s in zip(factory.last_rows, course.section, strict=True)
            if s.checkpoint is not None
        ]
        self.width, self.start = factory.width, (factory.rules.start_x, 1, factory.rules.start_z)
        self.height = factory.stock.height
        self.at, self.time, self.paid, self.termination = self.start, 0, 0, None

    def place_of(self, piece, track, time):
        stop = track[(time + piece["lead"]) % len(track)]
        return (piece["x"] + stop.east, piece["z"] + stop.south), stop.present

    def mover_in(self, x, y, z):
        for piece, track, name in reversed(self.pieces):
            if (
                self.place_of(piece, track, self.time) == ((x, z), True)
                and 0 <= y - piece["y"] < piece["height"]
            ):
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

    def settle(self, bumped):
        """Return what it pays to have arrived here, and whether the runner fell out."""
        fell, reward = self.at[1] == 0, 0
        while (
            not fell
            and self.paid < len(self.checkpoints)
            and self.at[2] >= self.checkpoints[self.paid][0]
        ):
            reward, self.paid = reward + self.checkpoints[self.paid][1], self.paid + 1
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

    def refuge(self):
        crossed = {
            self.place_of(p, track, t)[0] for p, track, _ in self.pieces for t in range(len(track))
        }
        for z, _ in reversed(self.checkpoints[: self.paid]):
            for x in sorted(range(self.width), key=lambda x: abs(x - self.width // 2)):
                if self.columns[x, z] in (("floor",), ("stone",)) and (x, z) not in crossed:
                    return x, 1, z
        return self.start

    def step(self, action):
        total, commands = self.course.reward_of(action), self.course.commands_of(action)
        for index, command in enumerate(commands):
            bumped = self.move(*COMMANDS[command])
            if command != "jump" or index == len(commands) - 1:
                self.fall()
            reward, fell = self.settle(bumped)
            total += self.course.command_reward + reward
            if fell or self.termination:
                break
        return total if self.termination else total + self.meet_movers()

    def shove(self, mover):
        (x1, z1), (x2, z2) = (self.place_of(*mover[:2], t)[0] for t in (self.time - 1, self.time))
        return int(x2 - x1), 0, int(z2 - z1)

    def meet_movers(self):
        (x, y, z), touching, struck = self.at, self.touching(), set()
        carrier = self.mover_in(x, y - 1, z)
        self.time += 1
        if carrier and any(self.shove(carrier)):
            struck = self.move(*self.shove(carrier))
        now = self.at
        if pusher := self.mover_in(*now) or self.mover_in(now[0], y + 1, now[2]):
            struck = struck | {pusher[2]}
            if self.move(*self.shove(pusher)):
                self.at = now[0], 0, now[2]
        self.fall()
        disturbed = struck or self.at != (x, y, z) or self.touching() - touching - {"air"}
        return self.settle(struck)[0] if disturbed else 0
