import { useId } from "react";

import type { SimilarCalls } from "~/api/schema";
import { visible } from "~/lib/visible";
import { Button } from "~/ui/Button";

import type { Choice } from "./Choices";
import css from "./DecisionBar.module.css";
import { lifetimeOf } from "./similar";
import { useChoiceKeys } from "./useChoiceKeys";

interface Props {
  offers: SimilarCalls[];
  caller: string;
  disabled: boolean;
  onChoice: (choice: Choice) => void;
}

/** The scopes that can be allowed along with a call. Each one's key is its place in the list. */
export function SimilarOffers({ offers, caller, disabled, onChoice }: Props) {
  const id = useId();
  const take = (offer: SimilarCalls) => () =>
    onChoice({
      decision: "allow-similar",
      scope: offer.scope,
      done: `Allowed similar calls by ${caller} for ${lifetimeOf(offer)}`,
    });
  const actions = Object.fromEntries(offers.map((offer, at) => [`${at + 1}`, take(offer)]));
  const { keyed } = useChoiceKeys(actions, disabled);
  return (
    <div className={css.similar} role="group" aria-labelledby={id}>
      <p id={id}>Allow this call and similar ones</p>
      <div>
        {offers.map((offer, at) => (
          <Button key={offer.scope} {...keyed(`${at + 1}`)}>
            <span className="grow">
              {visible(offer.description)} <span className={css.lifetime}>{lifetimeOf(offer)}</span>
            </span>
          </Button>
        ))}
      </div>
    </div>
  );
}
