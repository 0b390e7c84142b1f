// Objects whose keys are strangers' names, such as `constructor`.

export const own = <T>(map: Record<string, T> | undefined, name: string) =>
  map && Object.hasOwn(map, name) ? map[name] : undefined;

export const without = <T>(map: Record<string, T>, name: string) =>
  Object.fromEntries(Object.entries(map).filter(([key]) => key !== name));
