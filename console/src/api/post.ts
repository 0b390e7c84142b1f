// A request that is too large for the socket, such as the save of a large workflow, or that can be
// stopped: the gateway drops the work of a request whose connection closes.

import { parseReply } from "~/lib/json";

import { gatewayUrl } from "./session";
import { ApiError, connectionLost, type ErrorDetails, refusal } from "./types";

/** The gateway takes no larger request. */
const LARGEST_MIB = 16;

interface Reply {
  result?: unknown;
  error?: { message: string; data: ErrorDetails & { code: string } };
}

export async function post(
  token: string,
  method: string,
  params: unknown,
  signal?: AbortSignal,
): Promise<unknown> {
  const body = new Blob([JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })]);
  if (body.size > LARGEST_MIB << 20) {
    throw new ApiError(
      "INVALID_REQUEST",
      `This is more than the ${LARGEST_MIB} MiB that the gateway takes.`,
    );
  }
  const lost = () => Promise.reject(connectionLost());
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(gatewayUrl("rpc"), { method: "POST", headers, body, signal }).catch(
    lost,
  );
  if (!response.ok) {
    throw new ApiError("UNAVAILABLE", `The gateway answered with HTTP ${response.status}.`);
  }
  const { result, error } = parseReply(await response.text().catch(lost)) as Reply;
  if (error) throw refusal(error.data.code, error.message, error.data);
  return result;
}
