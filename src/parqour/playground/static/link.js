// The line to the server: commands go out, and the latest news on each topic comes in.

export const PAGE = crypto.randomUUID();
export const latest = {};
const listeners = [];
const unsent = [];
let socket;

/** Call `listener` whenever there is news on any of the topics. */
export function on(topics, listener) {
  listeners.push([topics.split(" "), listener]);
}

export function tell(topic, news) {
  latest[topic] = news?.empty ? undefined : news;
  for (const [topics, listener] of listeners) {
    if (topics.includes(topic)) listener(latest[topic]);
  }
}

export function send(command, details = {}) {
  const message = JSON.stringify({ do: command, page: PAGE, ...details });
  if (socket?.readyState === WebSocket.OPEN) socket.send(message);
  else unsent.push(message);
}

export function connect() {
  socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
  socket.onopen = () => {
    tell("busy", { text: "" });
    for (const message of unsent.splice(0)) socket.send(message);
  };
  socket.onmessage = ({ data }) => {
    if (data instanceof Blob) return tell("frame", data);
    const news = JSON.parse(data);
    tell(news.topic, news);
  };
  socket.onclose = () => {
    tell("busy", { text: "The playground has stopped. Start it again, and open its new address." });
    setTimeout(connect, 2000);
  };
}
