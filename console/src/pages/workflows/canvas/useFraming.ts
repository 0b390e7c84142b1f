import { useNodesInitialized, useReactFlow, useViewportStore } from "@xyflow/react";
import { useEffect, useRef } from "react";

/** Leaves room for the controls that float over the canvas. */
const FIT = { maxZoom: 0.9, padding: { x: "28px", y: "56px" } } as const;

/** Keeps the whole graph in view as the canvas changes size, until a person pans or zooms. */
export function useFraming() {
  const { fitView, zoomIn, zoomOut } = useReactFlow();
  const size = useViewportStore(({ width, height }) => `${width} ${height}`);
  const isMeasured = useNodesInitialized();
  const isFitted = useRef(true);
  const isDue = useRef(true);

  useEffect(() => {
    isDue.current ||= isFitted.current;
  }, [size]);
  useEffect(() => {
    if (!isDue.current || !isMeasured) return;
    isDue.current = false;
    isFitted.current = true;
    void fitView(FIT);
  });

  const letGo = () => {
    isFitted.current = false;
  };
  return {
    letGo,
    fit: () => {
      isFitted.current = true;
      void fitView(FIT);
    },
    /** For just after an edit: waits until its cards are drawn and measured. */
    fitSoon: () => {
      isDue.current = true;
    },
    zoom: (direction: "in" | "out") => {
      letGo();
      void (direction === "in" ? zoomIn() : zoomOut());
    },
  };
}
