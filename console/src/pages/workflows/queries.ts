import { useMethod } from "~/api/gateway";
import { AS_YOU_TYPE, useTools } from "~/api/hooks";
import { useDebounced } from "~/lib/hooks";

import type { Definition } from "./model/definition";

/** Long enough that a half-typed word is not marked as a fault. */
const CHECK_PAUSE_MS = 350;

export const useWorkflows = () => useMethod("workflow.list", {}, { select: (it) => it.workflows });

export const useDeletedWorkflows = () =>
  useMethod("workflow.list", { deleted: true }, { select: (it) => it.deleted ?? [] });

export const useWorkflow = (id: string) =>
  useMethod("workflow.get", { id }, { select: (it) => it.workflow, gcTime: 0 });

/** The faults, schemas and `tool.js` of a definition as it is typed. */
export const useCheck = (id: string, definition: Definition) =>
  useMethod(
    "workflow.check",
    { id, definition: useDebounced(definition, CHECK_PAUSE_MS) },
    AS_YOU_TYPE,
  );

export const useVersions = (id: string) =>
  useMethod("workflow.history", { id }, { select: (it) => it.versions });

/** The workflows that saving this definition would break. */
export const useBreaks = (id: string, definition: Definition | undefined) =>
  useMethod("workflow.check", definition ? { id, definition } : null, {
    select: (it) => it.breaks,
    gcTime: 0,
  });

export const useVersion = (id: string, version: number | undefined) =>
  useMethod("workflow.version", version === undefined ? null : { id, version }, {
    select: (it) => it.definition as Definition,
  });

export const useCatalog = () => useTools({ definitions: true, standIns: false });

export const useSecretNames = () => useMethod("secret.list", {}, { select: (it) => it.secrets });
