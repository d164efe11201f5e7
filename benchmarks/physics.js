// For physics.py: reads cases as JSON, and writes the positions that prismarine-physics gives.
const { Physics } = require('prismarine-physics')
const { Vec3 } = require('vec3')
const data = require('prismarine-registry')('1.11.2')
// Near the origin its rounding can leave a body inside a wall, which then does not stop it.
const AWAY = new Vec3(1500, 0, 1500)

function play ({ blocks, controls, speed }) {
  const drawn = new Map(blocks.map(([name, x, y, z, shapes]) => [`${x} ${y} ${z}`, [name, shapes]]))
  const world = {
    getBlock (point) {
      const position = point.floored()
      const { x, y, z } = position.minus(AWAY)
      const plain = position.y < 4 ? ['stone', [[0, 0, 0, 1, 1, 1]]] : ['air', []]
      const [name, shapes] = drawn.get(`${x} ${y} ${z}`) ?? plain
      const { id, boundingBox } = data.blocksByName[name]
      return { type: id, metadata: 0, position, shapes, boundingBox }
    }
  }
  const physics = Physics(data, world)
  const player = { pos: AWAY.offset(0.5, 4, 0.5), vel: new Vec3(0, speed, 0), jumpTicks: 0, pitch: 0 }
  return controls.map(control => {
    Object.assign(player, { control, yaw: Math.PI * (1 - control.yaw / 180), depthStrider: 0 })
    return physics.simulatePlayer(player, world).pos.minus(AWAY).toArray()
  })
}

console.log(JSON.stringify(JSON.parse(require('fs').readFileSync(0, 'utf8')).map(play)))
