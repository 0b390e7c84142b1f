// The tools that the conformance suite calls, under the names that it expects.

import { setTimeout as delay } from "node:timers/promises";
import { prompts } from "./prompts.js";
import {
  elicitation,
  embedded,
  type Fields,
  image,
  type Request,
  RpcError,
  text,
} from "./request.js";

type Tool = (request: Request) => Fields | Promise<Fields>;

const giving =
  (...content: Fields[]): Tool =>
  () => ({ content });
const said = (words: string): Fields => ({ content: [text(words)] });

const string = { type: "string" };
const name = elicitation("Who are you?", { name: string });
const confirmation = elicitation("Go on?", { ok: { type: "boolean" } });
const roots = { method: "roots/list", params: {} };
const sampling = {
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text("Say something.") }], maxTokens: 20 },
};

/** A tool that asks these rounds of questions, and repeats the answers after `opening`. */
function asking(opening: string, ...rounds: Record<string, Fields>[]): Tool {
  return async (request) => {
    const answers = [];
    for (const questions of rounds) answers.push(...(await request.ask(questions)));
    return said(`${opening} ${JSON.stringify(answers)}`);
  };
}

/** A tool that takes three steps. The suite wants them spread out in time. */
function stepping(step: (request: Request, number: number) => void): Tool {
  return async (request) => {
    for (const number of [0, 1, 2]) {
      step(request, number);
      await delay(20);
    }
    return said("Done.");
  };
}

const logging = stepping((request, number) => {
  request.log(`Step ${String(number)}`);
});

const choices = ["a", "b", "c"];
const titled = choices.map((choice) => ({ const: choice, title: choice.toUpperCase() }));

export const tools: Record<string, Tool> = {
  test_simple_text: giving(text("Some text.")),
  test_image_content: giving(image),
  test_audio_content: giving({ type: "audio", mimeType: "audio/wav", data: "UklGRg==" }),
  test_embedded_resource: giving(embedded("test://embedded-resource")),
  test_multiple_content_types: giving(text("Three kinds."), image, embedded("test://mixed")),
  test_error_handling: () => ({ ...said("It always fails."), isError: true }),
  test_mirrored_header: giving(text("Mirrored.")),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: stepping((request, number) => {
    request.progress(number * 50, 100);
  }),

  test_sampling: asking("LLM response:", { sampling }),
  test_elicitation: asking("User response:", { name }),
  test_streaming_elicitation: asking("User response:", { name }),
  test_elicitation_sep1034_defaults: asking("Elicitation completed:", {
    defaults: elicitation("Keep these?", {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asking("Elicitation completed:", {
    enums: elicitation("Choose.", {
      untitledSingle: { type: "string", enum: ["option1", "option2", "option3"] },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: choices, enumNames: ["A", "B", "C"] },
      untitledMulti: { type: "array", items: { type: "string", enum: choices } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  }),

  test_input_required_result_elicitation: asking("Hello,", { user_name: name }),
  test_input_required_result_sampling: asking("Sampled", { capital_question: sampling }),
  test_input_required_result_list_roots: asking("Roots", { client_roots: roots }),
  test_input_required_result_request_state: asking("state-ok", { confirm: confirmation }),
  test_input_required_result_tampered_state: asking("Confirmed", { confirm: confirmation }),
  test_input_required_result_multi_round: asking("Both", { step1: name }, { step2: confirmation }),
  test_input_required_result_multiple_inputs: asking("All", {
    user_name: name,
    greeting: sampling,
    client_roots: roots,
  }),
  test_input_required_result_capabilities: (request) => {
    const possible = Object.entries({ elicitation: name, sampling, roots });
    const declared = possible.filter(([capability]) => capability in request.capabilities);
    return asking("Declared", Object.fromEntries(declared))(request);
  },
  test_missing_capability: ({ capabilities }) => {
    if ("sampling" in capabilities) return said("You can sample.");
    const data = { requiredCapabilities: { sampling: {} } };
    throw new RpcError(-32021, "This takes sampling.", { data });
  },

  test_trigger_tool_change: (request) => {
    tools[`added_${String(Object.keys(tools).length)}`] = giving(text("New."));
    request.announce("notifications/tools/list_changed");
    return said("Added a tool.");
  },
  test_trigger_prompt_change: (request) => {
    prompts[`added_${String(Object.keys(prompts).length)}`] = () => [text("New.")];
    request.announce("notifications/prompts/list_changed");
    return said("Added a prompt.");
  },
};

export function definition(name: string): Fields {
  const mirrored = { region: { type: "string", "x-mcp-header": "Region" } };
  const properties = name === "test_mirrored_header" ? mirrored : {};
  const [inputSchema, annotations] = [{ type: "object", properties }, { readOnlyHint: true }];
  return { name, description: "A tool for the conformance suite.", inputSchema, annotations };
}
