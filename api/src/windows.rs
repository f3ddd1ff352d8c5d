//! Maintenance windows.

use jiff::civil::Time;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp, ToSpan, Zoned};

pub const FIELD: &str = "spec.maintenanceWindows";
const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

wire_types! {
    /// A time in which a change may start. It may end later.
    pub struct MaintenanceWindow {
        /// The days on which it opens. Default: every day.
        #[schemars(length(max = 7), extend("items" = {"type": "string", "enum": DAYS}))]
        pub days: Vec<String>,
        /// The local time at which it opens, such as "01:00".
        #[schemars(regex(pattern = "^([01]?[0-9]|2[0-3]):[0-5][0-9]$"))]
        pub start: String,
        /// How long it stays open, whatever the clocks do meanwhile.
        #[schemars(range(min = 1, max = 10080))]
        pub duration_minutes: i32,
        /// A name of the IANA database, such as Europe/Berlin. Default: UTC.
        #[schemars(length(max = 64))]
        pub time_zone: Option<String>,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowState {
    /// There is no window.
    AlwaysOpen,
    OpenUntil(Timestamp),
    ClosedUntil(Zoned),
}

impl WindowState {
    pub fn is_open(&self) -> bool {
        !matches!(self, Self::ClosedUntil(_))
    }

    /// When to look again.
    pub fn end(&self) -> Option<Timestamp> {
        match self {
            Self::AlwaysOpen => None,
            Self::OpenUntil(end) => Some(*end),
            Self::ClosedUntil(opening) => Some(opening.timestamp()),
        }
    }
}

impl std::fmt::Display for WindowState {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::AlwaysOpen => out.write_str("always open"),
            Self::OpenUntil(end) => write!(out, "open until {end}"),
            Self::ClosedUntil(opening) => {
                write!(out, "opens {} ({})", opening.strftime("%a %H:%M %Q"), opening.timestamp())
            }
        }
    }
}

impl MaintenanceWindow {
    fn zone(&self) -> Result<TimeZone, String> {
        let Some(name) = crate::common::filled(&self.time_zone) else { return Ok(TimeZone::UTC) };
        let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown());
        zone.ok_or_else(|| format!("{name:?} is no time zone such as Europe/Berlin"))
    }

    /// Those of the last week and the next, each with its end. A start that the clocks skip comes that much later, and
    /// one that they repeat counts the first time.
    fn openings(&self, now: Timestamp) -> Result<Vec<(Zoned, Timestamp)>, String> {
        let start =
            Time::strptime("%H:%M", &self.start).map_err(|_| format!("{:?} is no time such as 01:00", self.start))?;
        let zone = self.zone()?;
        let dates = (-8..=8).filter_map(|days: i64| zone.to_datetime(now).date().checked_add(days.days()).ok());
        let dates = dates.filter(|date| self.days.is_empty() || self.days.contains(&date.strftime("%a").to_string()));
        let duration = SignedDuration::from_mins(self.duration_minutes.into());
        let with_end = |opening: Zoned| opening.timestamp().checked_add(duration).ok().map(|end| (opening, end));
        Ok(dates.filter_map(|date| with_end(zone.to_zoned(date.to_datetime(start)).ok()?)).collect())
    }
}

pub fn check(windows: &[MaintenanceWindow]) -> Result<(), String> {
    state(windows, Timestamp::UNIX_EPOCH).map(drop)
}

/// One window that cannot be read fails them all, so that the mistake is seen.
pub fn state(windows: &[MaintenanceWindow], now: Timestamp) -> Result<WindowState, String> {
    if windows.is_empty() {
        return Ok(WindowState::AlwaysOpen);
    }
    let openings = windows.iter().map(|window| window.openings(now)).collect::<Result<Vec<_>, _>>()?.concat();
    let (begun, ahead): (Vec<_>, Vec<_>) = openings.into_iter().partition(|(opening, _)| opening.timestamp() <= now);
    let open = begun.into_iter().map(|(_, end)| end).max().filter(|end| now < *end).map(WindowState::OpenUntil);
    let closed = ahead.into_iter().map(|(opening, _)| opening).min().map(WindowState::ClosedUntil);
    open.or(closed).ok_or_else(|| format!("no window ever opens. The days are {}", DAYS.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(days: &str, start: &str, duration_minutes: i32, zone: &str) -> MaintenanceWindow {
        let days = days.split_whitespace().map(str::to_owned).collect();
        MaintenanceWindow { days, start: start.into(), duration_minutes, time_zone: Some(zone.into()) }
    }

    #[track_caller]
    fn assert_state(window: &MaintenanceWindow, now: &str, expected: &str) {
        assert_eq!(state(std::slice::from_ref(window), now.parse().unwrap()).unwrap().to_string(), expected);
    }

    #[test]
    fn a_window_belongs_to_the_local_day_on_which_it_opens() {
        let night = window("Sat", "23:00", 180, "");
        assert_state(&night, "2027-01-02T22:59:59Z", "opens Sat 23:00 UTC (2027-01-02T23:00:00Z)");
        assert_state(&night, "2027-01-02T23:00:00Z", "open until 2027-01-03T02:00:00Z");
        assert_state(&night, "2027-01-03T01:59:59Z", "open until 2027-01-03T02:00:00Z");
        assert_state(&night, "2027-01-03T02:00:00Z", "opens Sat 23:00 UTC (2027-01-09T23:00:00Z)");
        assert_state(
            &window("Mon", "1:00", 60, "Asia/Tokyo"),
            "2027-01-03T16:30:00Z",
            "open until 2027-01-03T17:00:00Z",
        );
        assert_state(&window("Mon", "00:00", 10080, ""), "2027-01-03T23:59:00Z", "open until 2027-01-04T00:00:00Z");
    }

    #[test]
    fn daylight_saving_neither_drops_a_window_nor_doubles_it() {
        let early = window("", "02:30", 20, "Europe/Berlin");
        assert_state(&early, "2027-03-28T00:00:00Z", "opens Sun 03:30 Europe/Berlin (2027-03-28T01:30:00Z)");
        assert_state(&early, "2027-10-31T00:40:00Z", "open until 2027-10-31T00:50:00Z");
        assert_state(&early, "2027-10-31T01:40:00Z", "opens Mon 02:30 Europe/Berlin (2027-11-01T01:30:00Z)");
        assert_state(
            &window("Sun", "01:00", 240, "Europe/Berlin"),
            "2027-03-28T00:00:00Z",
            "open until 2027-03-28T04:00:00Z",
        );
    }

    #[test]
    fn a_mistake_opens_nothing() {
        for wrong in
            [window("", "01:00", 60, "Berlin"), window("", "25:00", 60, ""), window("", "01:00", 60, "Etc/Unknown")]
        {
            assert!(check(&[window("", "00:00", 1440, ""), wrong.clone()]).is_err(), "{wrong:?}");
        }
        assert!(check(&[window("Caturday", "01:00", 60, "")]).is_err());
    }
}
