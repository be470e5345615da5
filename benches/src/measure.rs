//! Measures one case: times its entrants, and gathers what else a result holds.

pub(crate) mod baseline;
pub(crate) mod first_call;
pub(crate) mod results;
mod rounds;
pub(crate) mod spinning;
pub(crate) mod sweep;

use std::collections::BTreeMap;

use anyhow::Result;

use self::rounds::Schedule;
use crate::peers::Label;
use crate::{Arena, Contest, Measurement, ceiling, peers, prepare};

/// Work this short may not be worth waking threads for, so the peers also try it on one.
const SMALL_SECONDS: f64 = 3e-4;

/// Prepares a case, and takes each entrant's best round.
pub fn measure(arena: &Arena, case: &str) -> Result<Measurement> {
    let mut result = race(case, prepare(arena, case)?, Schedule::of(arena))?;
    let least = result.best_peer().map(|(_, seconds)| seconds.min(result.seconds));
    if arena.is_threaded() && least.is_some_and(|seconds| seconds < SMALL_SECONDS) {
        let serial = Arena::new(arena.device.clone(), Some(1))?.with_rivals(arena.rivals.clone());
        let schedule = Schedule { rounds: Schedule::of(arena).rounds, ..Schedule::of(&serial) };
        let mut serial = race(case, prepare(&serial, case)?, schedule)?;
        let sides = [(&mut result.peers, serial.peers), (&mut result.others, serial.others)];
        for (best, times) in sides {
            for (name, seconds) in times {
                if best.get(&name).is_some_and(|&best| seconds < best) {
                    let note = serial
                        .peer_notes
                        .remove(&name)
                        .map_or(String::new(), |note| format!("; {note}"));
                    result.peer_notes.insert(name.clone(), format!("one thread{note}"));
                    best.insert(name, seconds);
                }
            }
        }
    }
    Ok(result)
}

fn race(case: &str, mut contest: Contest, schedule: Schedule) -> Result<Measurement> {
    let (arena, names) = (contest.arena.clone(), contest.names());
    let best = schedule.best_seconds(&mut contest)?;

    let mut slowest_first: Vec<_> = contest.entrants.iter().zip(best.iter().copied()).collect();
    slowest_first.sort_by(|a, b| b.1.total_cmp(&a.1));
    // Among entrants that share a name, the last one inserted stays.
    let mut fastest: BTreeMap<_, _> =
        slowest_first.into_iter().map(|timed| (timed.0.label.name, timed)).collect();
    let planning =
        fastest.iter().map(|(&name, (entrant, _))| (name.into(), entrant.planning.as_secs_f64()));
    let planning_seconds = planning.collect();
    fastest.remove(names[0]);
    let [peers, others] = [true, false].map(|counts| {
        let times = fastest.iter().filter(|(_, (entrant, _))| entrant.label.counts == counts);
        times.map(|(&name, &(_, seconds))| (name.into(), seconds)).collect()
    });
    let peer_notes = peer_notes(&contest, fastest.values().map(|(entrant, _)| &entrant.label))?;
    let mut versions = BTreeMap::from([("rustc".into(), env!("RUSTC_VERSION").into())]);
    for &name in &names {
        versions.extend(peers::version(&arena, name)?.map(|version| (name.into(), version)));
    }
    let floor_seconds = ceiling::floor_seconds(
        &arena,
        contest.work,
        best.iter().copied().fold(f64::INFINITY, f64::min),
    )?;
    let Contest { work, error, missing, note, .. } = contest;
    Ok(Measurement {
        case: case.to_owned(),
        device: arena.kind().into(),
        hardware: arena.hardware(),
        threads: arena.threads,
        seconds: best[0],
        peers,
        others,
        floor_seconds,
        error,
        operations: work.flops,
        versions,
        planning_seconds,
        missing,
        note,
        peer_notes,
        ..Measurement::default()
    })
}

/// For each peer: the way in which it was fastest, what holds it back, and what it would not do.
fn peer_notes<'a>(
    contest: &Contest,
    fastest: impl Iterator<Item = &'a Label>,
) -> Result<BTreeMap<String, String>> {
    let mut notes = BTreeMap::<_, Vec<_>>::new();
    for Label { name, way, .. } in fastest {
        let caveat = peers::caveat(&contest.arena, name)?;
        notes.entry(*name).or_default().extend(way.clone().into_iter().chain(caveat));
    }
    for (name, cause) in &contest.refusals {
        notes.entry(name).or_default().push(cause.clone());
    }
    let notes = notes.into_iter().filter(|(_, notes)| !notes.is_empty());
    Ok(notes.map(|(name, notes)| (name.into(), notes.join("; "))).collect())
}
