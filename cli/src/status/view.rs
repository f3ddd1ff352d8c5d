//! Reports as text.

use super::report::{Count, Report, Row};
use crate::output::text::{Line, Tone, counted, paragraph, table};

/// Of the terminal. Both are `None` for plain lines, and the height also for output that may scroll.
#[derive(Clone, Copy, Default)]
pub struct Room {
    pub width: Option<usize>,
    pub height: Option<usize>,
}

pub(super) fn bar(percent: i32, tone: Tone, room: Room) -> Line {
    let percent = percent.clamp(0, 100) as usize;
    let length = match room.width {
        Some(120..) => 30,
        Some(..72) => 4,
        _ => 10,
    };
    let (full, empty) = if room.width.is_some() { ("█", "░") } else { ("#", "-") };
    let done = length * percent / 100;
    Line::new(tone, full.repeat(done))
        .with(Tone::Faint, empty.repeat(length - done))
        .with(Tone::Plain, format!(" {percent:>3}%"))
}

fn tone(report: &Report) -> Tone {
    match &report.waiting_for {
        None => Tone::Good,
        Some(wait) if wait.is_problem => Tone::Bad,
        Some(_) => Tone::Warning,
    }
}

fn version(report: &Report) -> String {
    report
        .target_version
        .as_ref()
        .map_or_else(|| report.version.clone(), |target| format!("{}->{target}", report.version))
}

fn fraction(count: &Count) -> Line {
    Line::plain(format!("{}/{}", count.ready, count.desired))
}

/// At most `most` of the items, in their order, leaving out those of the highest rank first.
fn most_telling<T, R: Ord>(items: &[T], most: usize, rank: impl Fn(&T) -> R) -> Vec<&T> {
    let mut kept: Vec<_> = items.iter().enumerate().collect();
    kept.sort_by_key(|(_, item)| rank(item));
    kept.truncate(most);
    kept.sort_by_key(|(position, _)| *position);
    kept.into_iter().map(|(_, item)| item).collect()
}

/// A display that is taller or wider than its window cannot be redrawn.
pub(super) fn clipped(mut lines: Vec<Line>, room: Room) -> Vec<Line> {
    let (Some(width), Some(height)) = (room.width, room.height) else { return lines };
    lines.truncate(height);
    lines.into_iter().map(|line| line.shortened(width)).collect()
}

pub fn cluster(report: &Report, room: Room) -> Vec<Line> {
    let mut title = Line::new(Tone::Strong, format!("{}/{}", report.namespace, report.name));
    title = title.with(Tone::Plain, format!("  {}  ", version(report))).with(tone(report), &report.state);
    if let Some(percent) = report.percent {
        title = title.with(Tone::Plain, "  ").then(bar(percent, tone(report), room));
    }
    let mut below = Vec::new();
    if !report.worker_pools.is_empty() {
        let pools = report.worker_pools.iter().map(|pool| {
            let percent = pool.updated_machines.saturating_mul(100).checked_div(pool.machines).unwrap_or(100);
            let nodes = Count { ready: pool.updated_machines.into(), desired: pool.machines.into() };
            let tone = if pool.state == "Degraded" { Tone::Bad } else { Tone::Plain };
            vec![Line::plain(&pool.name), Line::new(tone, &pool.state), fraction(&nodes), bar(percent, tone, room)]
        });
        below.push(Line::default());
        below.extend(table(&["POOL", "STATE", "UPDATED", "PROGRESS"], &["PROGRESS"], pools.collect(), room.width));
    }
    below.extend((report.waiting_for.is_some() || !report.notes.is_empty()).then(Line::default));
    if let Some(wait) = &report.waiting_for {
        let label = if wait.is_problem { "Problem: " } else { "Waiting: " };
        let mut message = paragraph(Line::new(tone(report), label), &wait.message, room.width);
        message.truncate(room.height.map_or(usize::MAX, |height| (height / 3).max(1)));
        below.extend(message);
        below.extend(paragraph(Line::new(Tone::Strong, "To do:   "), wait.advice, room.width));
    }
    below.extend(report.notes.iter().flat_map(|note| paragraph(Line::new(Tone::Faint, "Note:    "), note, room.width)));

    let mut lines = vec![title];
    if !report.machines.is_empty() {
        let most = room.height.map_or(usize::MAX, |height| height.saturating_sub(below.len() + 4));
        let shown = most_telling(&report.machines, most, |row| (!row.is_problem, row.percent));
        let hidden = report.machines.len() - shown.len();
        let cells = |row: &Row| {
            let tone = if row.is_problem {
                Tone::Bad
            } else if row.percent == 100 {
                Tone::Good
            } else {
                Tone::Plain
            };
            let names = [&row.name, row.host.as_deref().unwrap_or("-"), row.role].map(Line::plain);
            names.into_iter().chain([Line::new(tone, &row.stage), bar(row.percent, tone, room)]).collect()
        };
        lines.push(Line::default());
        lines.extend(table(
            &["MACHINE", "HOST", "ROLE", "STAGE", "PROGRESS"],
            &["STAGE", "PROGRESS"],
            shown.into_iter().map(cells).collect(),
            room.width,
        ));
        lines.extend((hidden > 0).then(|| Line::new(Tone::Faint, format!("and {hidden} more"))));
    }
    lines.extend(below);
    clipped(lines, room)
}

/// The reports are in the order to show.
pub fn fleet(reports: &[Report], with_namespaces: bool, room: Room) -> Vec<Line> {
    let shown = reports.iter().take(room.height.map_or(usize::MAX, |height| height.saturating_sub(3)));
    let cells = |report: &Report| {
        let percent =
            report.percent.filter(|percent| *percent > 0).map(|percent| format!(" {percent}%")).unwrap_or_default();
        let mut cells = vec![Line::plain(&report.namespace), Line::plain(&report.name), Line::plain(version(report))];
        cells.push(Line::new(tone(report), format!("{}{percent}", report.state)));
        let (own, workers) = (&report.control_plane, &report.workers);
        let all = || [own, workers].into_iter().chain(&report.arbiter);
        cells.push(fraction(&Count {
            ready: all().map(|it| it.ready).sum(),
            desired: all().map(|it| it.desired).sum(),
        }));
        let mark = if report.has_problem() { "Problem: " } else { "" };
        cells.push(Line::plain(
            report.waiting_for.iter().map(|wait| format!("{mark}{}", wait.message)).collect::<String>(),
        ));
        cells.split_off((!with_namespaces).into())
    };
    let header = ["NAMESPACE", "CLUSTER", "VERSION", "STATE", "NODES", "WAITING FOR"];
    let mut lines = table(
        header.get((!with_namespaces).into()..).unwrap_or_default(),
        &["VERSION", "STATE"],
        shown.map(cells).collect(),
        room.width,
    );
    let problems = reports.iter().filter(|report| report.has_problem()).count();
    let ready = reports.iter().filter(|report| report.waiting_for.is_none()).count();
    let (all, waiting) = (counted(reports.len(), "cluster"), reports.len() - problems - ready);
    // Off a terminal every line is a row, for grep and wc.
    if room.width.is_some() {
        lines.extend([
            Line::default(),
            Line::plain(format!("{all}: {problems} with a problem, {waiting} waiting, {ready} ready")),
        ]);
    }
    clipped(lines, room)
}
