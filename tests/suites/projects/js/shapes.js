const WORK = 1;

export function fill(size) {
  return Array.from({ length: size * WORK }, (_, at) => at);
}
