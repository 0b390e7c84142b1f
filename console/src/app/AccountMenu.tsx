import { Check, ChevronsUpDown, LogOut, Monitor, Moon, Sun } from "lucide-react";
import { useNavigate } from "react-router";

import { useCan, useLink } from "~/api/gateway";
import { useStatus } from "~/api/hooks";
import { signOut } from "~/api/session";
import { capitalize } from "~/lib/format";
import { useIsPhone } from "~/lib/hooks";
import { useStore } from "~/lib/store";
import { describeScopes } from "~/pages/operators/scopes";
import { Button } from "~/ui/Button";
import { Menu, MenuItem, MenuLabel, MenuSeparator } from "~/ui/Menu";
import { toastError } from "~/ui/toast";

import { SECTIONS } from "./sections";
import css from "./Shell.module.css";
import { applyTheme, theme, THEMES } from "./theme";

const ICONS = { system: Monitor, light: Sun, dark: Moon };

export function AccountMenu({ operator }: { operator: string }) {
  const { scopes = [] } = useLink();
  const version = useStatus().data?.version;
  const chosen = useStore(theme);
  const can = useCan();
  const navigate = useNavigate();
  const minor = useIsPhone() ? SECTIONS.filter(({ isMinor, needs }) => isMinor && can(needs)) : [];
  const trigger = (
    <Button variant="ghost" aria-label={`Account of ${operator}`}>
      <span className={css.avatar}>{operator.charAt(0).toUpperCase()}</span>
      <span className="truncate grow">{operator}</span>
      <ChevronsUpDown className="muted" />
    </Button>
  );
  return (
    <Menu trigger={trigger} align="start">
      <MenuLabel>{describeScopes(scopes)}</MenuLabel>
      {minor.map(({ path, label, icon }) => (
        <MenuItem key={path} icon={icon} onSelect={() => void navigate(`/${path}`)}>
          {label}
        </MenuItem>
      ))}
      {minor.length > 0 && <MenuSeparator />}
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
