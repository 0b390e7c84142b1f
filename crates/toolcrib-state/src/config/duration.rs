//! Lengths of time, as the config writes them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A count of seconds, minutes or days. Fractions are fine.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub struct DurationSpec(f64);

impl DurationSpec {
    pub(super) fn whole(count: u16) -> Self {
        Self(count.into())
    }

    pub fn of(self, unit: Duration) -> Duration {
        unit.mul_f64(self.0)
    }

    pub fn seconds(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

impl TryFrom<f64> for DurationSpec {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let is_sane = (0.0..=1e6).contains(&amount);
        is_sane.then_some(Self(amount.abs())).ok_or("expected a number from 0 to 1000000")
    }
}

/// A whole number stays one, in the config and in the API.
impl Serialize for DurationSpec {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.seconds();
        if whole.subsec_nanos() == 0 {
            whole.as_secs().serialize(serializer)
        } else {
            self.0.serialize(serializer)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_of_time_may_be_1000000_of_its_unit() {
        assert_eq!(DurationSpec::try_from(1_000_000.0).unwrap().seconds().as_secs(), 1_000_000);
        assert_eq!(DurationSpec::try_from(1_000_000.5), Err("expected a number from 0 to 1000000"));
    }
}
