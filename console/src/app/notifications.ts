import { useNavigate } from "react-router";

import { useEvent } from "~/api/gateway";
import { formatCaller } from "~/lib/format";
import { Store, useStore } from "~/lib/store";

// Some phones' browsers have no notifications at all.
const permission = new Store("Notification" in window ? Notification.permission : "denied");

/** The function that asks the browser for permission, while that is still undecided. */
export function useNotificationOffer() {
  const ask = () => void Notification.requestPermission().then((it) => permission.set(it));
  return useStore(permission) === "default" ? ask : undefined;
}

/** Tells a person who is looking elsewhere that a call waits for them. */
export function useApprovalNotifications() {
  const navigate = useNavigate();
  useEvent("approval.requested", ({ approval }) => {
    if (permission.get() !== "granted" || document.hasFocus()) return;
    const notification = new Notification(`${formatCaller(approval)} asks for approval`, {
      body: approval.description.slice(0, 200),
      // Several tabs then show one.
      tag: approval.id,
    });
    notification.onclick = () => {
      focus();
      void navigate(`/approvals/${approval.id}`);
      notification.close();
    };
  });
}
