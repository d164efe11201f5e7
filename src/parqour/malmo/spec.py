"""Malmo's MissionSpec: a mission's XML, with helpers that edit it."""

from collections.abc import Callable
from typing import Any

from lxml import etree

from parqour.errors import InputError
from parqour.worlds.mission.reading.document import NAMESPACE, Node, add, parse, serialise
from parqour.worlds.mission.rules.commands import VERBS, Handler

_DEFAULT = f"""<Mission xmlns="{NAMESPACE}"><About><Summary>Defaut Mission</Summary></About>
<ServerSection><ServerHandlers><FlatWorldGenerator generatorString="3;7,220*1,5*3,2;3;,biome_1"/>
<ServerQuitFromTimeUp timeLimitMs="10000"/><ServerQuitWhenAnyAgentFinishes/></ServerHandlers>
</ServerSection><AgentSection><Name>A default agent</Name><AgentStart/><AgentHandlers>
<ObservationFromFullStats/><ContinuousMovementCommands/></AgentHandlers></AgentSection></Mission>"""
_SERVER, _AGENT = "ServerSection/ServerHandlers", "AgentSection/AgentHandlers"


def _switches_on(handler: str) -> Callable[["MissionSpec"], None]:
    def switch_on(self: "MissionSpec") -> None:
        self._at(f"{_AGENT}/{handler}")

    return switch_on


def _allows_all(kind: str) -> Callable[["MissionSpec"], None]:
    return _switches_on(f"{kind}Commands")


def _allows_one(kind: str) -> Callable[["MissionSpec", str], None]:
    def allow(self: "MissionSpec", verb: str) -> None:
        modifiers = self._at(f"{_AGENT}/{kind}Commands/ModifierList")
        if modifiers.get("type") != "allow-list":
            modifiers.clear()
        modifiers.set("type", "allow-list")
        add(modifiers, "command", verb)

    return allow


def _requests(producer: str) -> Callable[["MissionSpec", int, int], None]:
    def request(self: "MissionSpec", width: int, height: int) -> None:
        self._at(f"{_AGENT}/{producer}/Width", width)
        self._at(f"{_AGENT}/{producer}/Height", height)

    return request


def _draws(shape: str, *keys: str) -> Callable[..., None]:
    def draw(self: "MissionSpec", *values: Any) -> None:
        add(
            self._at(f"{_SERVER}/DrawingDecorator"),
            shape,
            **dict(zip((*keys, "type"), values, strict=True)),
        )

    return draw


class MissionSpec:
    def __init__(self, xml: str = _DEFAULT, validate: bool = True) -> None:
        try:
            self._root = parse(xml.decode() if isinstance(xml, bytes) else xml)
        except InputError as error:
            raise RuntimeError(str(error)) from None
        if validate and etree.QName(self._root).namespace != NAMESPACE:
            raise RuntimeError("MissionSpec is invalid (namespace)")

    def _at(self, path: str, text: object = None, **attributes: Any) -> Any:
        """Return the first element at a path, made if need be, having set what is given."""
        element = self._root
        for name in path.split("/"):
            found = element.find(f"{{*}}{name}")
            element = add(element, name) if found is None else found
        element.text = element.text if text is None else str(text)
        element.attrib.update({key: str(value) for key, value in attributes.items()})
        return element

    def _remove(self, path: str, wanted: Callable[[str], bool]) -> None:
        parent = self._at(path)
        parent[:] = [child for child in parent if not wanted(Node(child).name)]

    def _handlers(self, role: int) -> Node:
        agents = Node(self._root).all("AgentSection")
        if not 0 <= role < len(agents):
            raise RuntimeError("No such role in agent section")
        return agents[role].one("AgentHandlers")

    def _video(self, role: int) -> Node:
        if (video := self._handlers(role).find("VideoProducer")) is None:
            raise RuntimeError("video has not been requested for this role")
        return video

    @property
    def root(self) -> Node:
        return Node(self._root)

    def getAsXML(self, pretty_print: bool) -> str:
        return (
            serialise(self._root, True) if pretty_print else serialise(self._root).replace("\n", "")
        )

    def __str__(self) -> str:
        return f"MissionSpec:\n{self.getAsXML(True)}"

    def setSummary(self, summary: str) -> None:
        self._at("About/Summary", summary)

    def timeLimitInSeconds(self, seconds: float) -> None:
        self._at(f"{_SERVER}/ServerQuitFromTimeUp", timeLimitMs=f"{1000 * seconds:.0f}")

    def createDefaultTerrain(self) -> None:
        self._remove(_SERVER, lambda name: name.endswith("Generator"))
        self._at(f"{_SERVER}/DefaultWorldGenerator")

    def _set_on_generator(self, key: str, value: str) -> None:
        for child in self._at(_SERVER):
            if child.tag.endswith("Generator"):
                child.set(key, value)

    def setWorldSeed(self, seed: str) -> None:
        self._set_on_generator("seed", seed)

    def forceWorldReset(self) -> None:
        self._set_on_generator("forceReset", "true")

    def setTimeOfDay(self, time: int, passes: bool) -> None:
        self._at("ServerSection/ServerInitialConditions/Time/StartTime", time)
        self._at(
            "ServerSection/ServerInitialConditions/Time/AllowPassageOfTime",
            str(bool(passes)).lower(),
        )

    drawBlock = _draws("DrawBlock", "x", "y", "z")
    drawItem = _draws("DrawItem", "x", "y", "z")
    drawSphere = _draws("DrawSphere", "x", "y", "z", "radius")
    drawCuboid = _draws("DrawCuboid", "x1", "y1", "z1", "x2", "y2", "z2")
    drawLine = _draws("DrawLine", "x1", "y1", "z1", "x2", "y2", "z2")

    def startAt(self, x: float, y: float, z: float) -> None:
        self._at("AgentSection/AgentStart/Placement", x=x, y=y, z=z)

    def startAtWithPitchAndYaw(
        self, x: float, y: float, z: float, pitch: float, yaw: float
    ) -> None:
        self._at("AgentSection/AgentStart/Placement", x=x, y=y, z=z, pitch=pitch, yaw=yaw)

    def endAt(self, x: float, y: float, z: float, tolerance: float) -> None:
        add(
            self._at(f"{_AGENT}/AgentQuitFromReachingPosition"),
            "Marker",
            x=x,
            y=y,
            z=z,
            tolerance=tolerance,
        )

    def rewardForReachingPosition(
        self, x: float, y: float, z: float, amount: float, tolerance: float
    ) -> None:
        handler = self._at(f"{_AGENT}/RewardForReachingPosition")
        add(handler, "Marker", x=x, y=y, z=z, reward=amount, tolerance=tolerance)

    def setModeToCreative(self) -> None:
        self._at("AgentSection", mode="Creative")

    def setModeToSpectator(self) -> None:
        self._at("AgentSection", mode="Spectator")

    requestVideo = _requests("VideoProducer")

    def requestVideoWithDepth(self, width: int, height: int) -> None:
        self.requestVideo(width, height)
        self._at(f"{_AGENT}/VideoProducer", want_depth="true")

    requestLuminance = _requests("LuminanceProducer")
    requestColourMap = _requests("ColourMapProducer")
    request32bppDepth = _requests("DepthProducer")

    def setViewpoint(self, viewpoint: int) -> None:
        if self.isVideoRequested(0):
            self._at(f"{_AGENT}/VideoProducer", viewpoint=viewpoint)

    def observeGrid(self, x1: int, y1: int, z1: int, x2: int, y2: int, z2: int, name: str) -> None:
        grid = add(self._at(f"{_AGENT}/ObservationFromGrid"), "Grid", name=name)
        add(grid, "min", x=x1, y=y1, z=z1)
        add(grid, "max", x=x2, y=y2, z=z2)

    def observeDistance(self, x: float, y: float, z: float, name: str) -> None:
        add(self._at(f"{_AGENT}/ObservationFromDistance"), "Marker", name=name, x=x, y=y, z=z)

    observeRecentCommands = _switches_on("ObservationFromRecentCommands")
    observeHotBar = _switches_on("ObservationFromHotBar")
    observeFullInventory = _switches_on("ObservationFromFullInventory")
    observeChat = _switches_on("ObservationFromChat")

    def removeAllCommandHandlers(self) -> None:
        kept = ("InventoryCommands", "TurnBasedCommands", "HumanLevelCommands")
        self._remove(_AGENT, lambda name: name.endswith("Commands") and name not in kept)

    allowAllContinuousMovementCommands = _allows_all("ContinuousMovement")
    allowAllDiscreteMovementCommands = _allows_all("DiscreteMovement")
    allowAllAbsoluteMovementCommands = _allows_all("AbsoluteMovement")
    allowAllInventoryCommands = _allows_all("Inventory")
    allowAllChatCommands = _allows_all("Chat")
    allowContinuousMovementCommand = _allows_one("ContinuousMovement")
    allowDiscreteMovementCommand = _allows_one("DiscreteMovement")
    allowAbsoluteMovementCommand = _allows_one("AbsoluteMovement")
    allowInventoryCommand = _allows_one("Inventory")

    def getSummary(self) -> str:
        return self._at("About/Summary").text or ""

    def getNumberOfAgents(self) -> int:
        return len(self.root.all("AgentSection"))

    def isVideoRequested(self, role: int) -> bool:
        return self._handlers(role).find("VideoProducer") is not None

    def getVideoWidth(self, role: int) -> int:
        return self._video(role).one("Width").whole(None)

    def getVideoHeight(self, role: int) -> int:
        return self._video(role).one("Height").whole(None)

    def getVideoChannels(self, role: int) -> int:
        return 3 + self._video(role).flag("want_depth")

    def getListOfCommandHandlers(self, role: int) -> list[str]:
        return [kind for kind in VERBS if self._handlers(role).find(f"{kind}Commands")]

    def getAllowedCommands(self, role: int, kind: str) -> list[str]:
        node = self._handlers(role).find(f"{kind}Commands")
        return Handler(node).allowed if node else []
