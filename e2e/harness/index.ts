// What tests import.

import { pythonSdk } from "./python-sdk.js";
import { typescriptSdk } from "./typescript-sdk.js";

export * from "./agent.js";
export * from "./cursor.js";
export * from "./gateway.js";
export * from "./hosted.js";
export * from "./operator.js";
export * from "./postgres.js";
export * from "./provider.js";
export * from "./servers.js";
export { pythonSdk, typescriptSdk };

export const sdks = [typescriptSdk, pythonSdk];
