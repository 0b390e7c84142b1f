import { Check, ChevronsUpDown, LogOut, Monitor, Moon, Sun } from "lucide-react";

import { useLink } from "~/api/gateway";
import { useStatus } from "~/api/hooks";
import { signOut } from "~/api/session";
import { capitalize } from "~/lib/format";
import { useStore } from "~/lib/store";
import { Button } from "~/ui/Button";
import { Menu, MenuItem, MenuLabel, MenuSeparator } from "~/ui/Menu";
import { toastError } from "~/ui/toast";

import css from "./Shell.module.css";
import { applyTheme, theme, THEMES } from "./theme";

const ICONS = { system: Monitor, light: Sun, dark: Moon };

export function AccountMenu({ operator }: { operator: string }) {
  const { scopes = [] } = useLink();
  const version = useStatus().data?.version;
  const chosen = useStore(theme);
  const trigger = (
    <Button variant="ghost" aria-label={`Account of ${operator}`}>
      <span className={css.avatar}>{operator.charAt(0).toUpperCase()}</span>
      <span className="truncate grow">{operator}</span>
      <ChevronsUpDown className="muted" />
    </Button>
  );
  return (
    <Menu trigger={trigger} align="start">
      <MenuLabel>{scopes.join(", ")}</MenuLabel>
      {THEMES.map((it) => (
        <MenuItem key={it} icon={ICONS[it]} onSelect={() => applyTheme(it)}>
          <span className="grow">{capitalize(it)} theme</span>
          {it === chosen && <Check aria-label="chosen" />}
        </MenuItem>
      ))}
      <MenuSeparator />
      <MenuItem icon={LogOut} onSelect={() => void signOut().catch(toastError)}>
        Sign out
      </MenuItem>
      {version && <MenuLabel>toolcrib {version}</MenuLabel>}
    </Menu>
  );
}
