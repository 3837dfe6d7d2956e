//! Spectrum formulas: DStar, and the 33 that FLUCCS learns from, under the names of its features.
//!
//! 0/0 is 0. Any other number over 0 is infinite, which only a perfect match can reach.

use super::{Formula, SpectrumCounts};

const fn define_formula(
    id: &'static str,
    name: &'static str,
    evaluate: fn(SpectrumCounts) -> f64,
    expression: &'static str,
) -> Formula {
    Formula {
        id,
        name,
        evaluate,
        expression,
    }
}

pub const OCHIAI: Formula =
    define_formula("ochiai", "Ochiai", ochiai, "ef / √((ef + nf) · (ef + ep))");
pub(crate) const DSTAR: Formula = define_formula("dstar", "DStar", dstar, "ef² / (ep + nf)");

#[rustfmt::skip]
pub const FORMULAS: &[Formula] = &[
    OCHIAI,
    define_formula("tarantula", "Tarantula", tarantula, "(ef / (ef + nf)) / (ef / (ef + nf) + ep / (ep + np))"),
    DSTAR,
    define_formula("ample", "Ample", ample, "abs(ef / (ef + nf) − ep / (ep + np))"),
    define_formula("anderberg", "Anderberg", anderberg, "ef / (ef + 2 · (nf + ep))"),
    define_formula("dice", "Dice", dice, "2 · ef / (ef + nf + ep)"),
    define_formula("er1a", "ER1a", er1a, "−1 if nf > 0, else np"),
    define_formula("er1b", "ER1b", er1b, "ef − ep / (ep + np + 1)"),
    define_formula("er5a", "ER5a", er5a, "ef − ef / (ep + np + 1)"),
    define_formula("er5b", "ER5b", russell_rao, "ef / (ef + nf + ep + np)"),
    define_formula("er5c", "ER5c", er5c, "0 if nf > 0, else 1 if ef > 0, else 0"),
    define_formula("euclid", "Euclid", euclid, "√(ef + np)"),
    define_formula("goodman", "Goodman", goodman, "(2 · ef − nf − ep) / (2 · ef + nf + ep)"),
    define_formula("gp02", "GP02", gp02, "2 · (ef + √np) + √ep"),
    define_formula("gp03", "GP03", gp03, "√abs(ef² − √ep)"),
    define_formula("gp13", "GP13", gp13, "ef + ef / (2 · ep + ef)"),
    define_formula("gp19", "GP19", gp19, "ef · √abs(ep − ef + nf − np)"),
    define_formula("hamann", "Hamann", hamann, "(ef + np − nf − ep) / (ef + nf + ep + np)"),
    define_formula("hamming", "Hamming", hamming, "ef + np"),
    define_formula("jaccard", "Jaccard", jaccard, "ef / (ef + nf + ep)"),
    define_formula("kulczynski1", "Kulczynski1", kulczynski1, "ef / (nf + ep)"),
    define_formula("kulczynski2", "Kulczynski2", kulczynski2, "(ef / (ef + nf) + ef / (ef + ep)) / 2"),
    define_formula("m1", "M1", m1, "(ef + np) / (nf + ep)"),
    define_formula("m2", "M2", m2, "ef / (ef + np + 2 · (nf + ep))"),
    define_formula("ochiai2", "Ochiai2", ochiai2, "ef · np / √((ef + ep) · (np + nf) · (ef + nf) · (ep + np))"),
    define_formula("rogers-tanimoto", "RogersTanimoto", rogers_tanimoto, "(ef + np) / (ef + np + 2 · (nf + ep))"),
    define_formula("russell-rao", "RussellRao", russell_rao, "ef / (ef + nf + ep + np)"),
    define_formula("simple-matching", "SimpleMatching", simple_matching, "(ef + np) / (ef + nf + ep + np)"),
    define_formula("sokal", "Sokal", sokal, "2 · (ef + np) / (2 · (ef + np) + nf + ep)"),
    define_formula("sorensen-dice", "SorensenDice", sorensen_dice, "2 · ef / (2 · ef + nf + ep)"),
    define_formula("wong1", "Wong1", wong1, "ef"),
    define_formula("wong2", "Wong2", wong2, "ef − ep"),
    define_formula("wong3", "Wong3", wong3, "ef − 2.8 − (ep − 10) / 1000 if ep > 10, else ef − 2 − (ep − 2) / 10 if ep > 2, else ef − ep"),
    define_formula("zoltar", "Zoltar", zoltar, "ef / (ef + nf + ep + 10000 · nf · ep / ef)"),
];

fn divide(numerator: f64, denominator: f64) -> f64 {
    if numerator == 0.0 {
        0.0
    } else {
        numerator / denominator
    }
}

fn ochiai(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(ef, ((ef + nf) * (ef + ep)).sqrt())
}

fn tarantula(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    let (failing, passing) = (divide(ef, ef + nf), divide(ep, ep + np));
    divide(failing, failing + passing)
}

fn dstar(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(ef * ef, ep + nf)
}

fn ample(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    (divide(ef, ef + nf) - divide(ep, ep + np)).abs()
}

fn anderberg(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(ef, ef + 2.0 * (nf + ep))
}

fn dice(counts: SpectrumCounts) -> f64 {
    2.0 * jaccard(counts)
}

/// Also called Naish1 and O.
fn er1a(SpectrumCounts { nf, np, .. }: SpectrumCounts) -> f64 {
    if nf > 0.0 { -1.0 } else { np }
}

/// Also called Naish2 and Op2.
fn er1b(SpectrumCounts { ef, ep, np, .. }: SpectrumCounts) -> f64 {
    ef - ep / (ep + np + 1.0)
}

/// It ranks as Wong1 does.
fn er5a(SpectrumCounts { ef, ep, np, .. }: SpectrumCounts) -> f64 {
    ef - ef / (ep + np + 1.0)
}

/// Also called Binary.
fn er5c(SpectrumCounts { ef, nf, .. }: SpectrumCounts) -> f64 {
    f64::from(nf == 0.0 && ef > 0.0)
}

fn euclid(counts: SpectrumCounts) -> f64 {
    hamming(counts).sqrt()
}

fn goodman(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(2.0 * ef - nf - ep, 2.0 * ef + nf + ep)
}

fn gp02(SpectrumCounts { ef, ep, np, .. }: SpectrumCounts) -> f64 {
    2.0 * (ef + np.sqrt()) + ep.sqrt()
}

fn gp03(SpectrumCounts { ef, ep, .. }: SpectrumCounts) -> f64 {
    (ef * ef - ep.sqrt()).abs().sqrt()
}

fn gp13(SpectrumCounts { ef, ep, .. }: SpectrumCounts) -> f64 {
    ef + divide(ef, 2.0 * ep + ef)
}

fn gp19(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    ef * (ep - ef + nf - np).abs().sqrt()
}

fn hamann(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(ef + np - nf - ep, ef + nf + ep + np)
}

fn hamming(SpectrumCounts { ef, np, .. }: SpectrumCounts) -> f64 {
    ef + np
}

fn jaccard(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(ef, ef + nf + ep)
}

fn kulczynski1(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(ef, nf + ep)
}

fn kulczynski2(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    (divide(ef, ef + nf) + divide(ef, ef + ep)) / 2.0
}

fn m1(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(ef + np, nf + ep)
}

fn m2(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(ef, ef + np + 2.0 * (nf + ep))
}

/// If a factor of the denominator is 0, so is the numerator, and the result is 0.
fn ochiai2(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(
        ef * np,
        ((ef + ep) * (np + nf) * (ef + nf) * (ep + np)).sqrt(),
    )
}

fn rogers_tanimoto(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(ef + np, ef + np + 2.0 * (nf + ep))
}

fn russell_rao(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(ef, ef + nf + ep + np)
}

fn simple_matching(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(ef + np, ef + nf + ep + np)
}

fn sokal(SpectrumCounts { ef, ep, nf, np }: SpectrumCounts) -> f64 {
    divide(2.0 * (ef + np), 2.0 * (ef + np) + nf + ep)
}

fn sorensen_dice(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(2.0 * ef, 2.0 * ef + nf + ep)
}

fn wong1(SpectrumCounts { ef, .. }: SpectrumCounts) -> f64 {
    ef
}

fn wong2(SpectrumCounts { ef, ep, .. }: SpectrumCounts) -> f64 {
    ef - ep
}

/// Each further passing test has a lower weight.
fn wong3(SpectrumCounts { ef, ep, .. }: SpectrumCounts) -> f64 {
    ef - match ep {
        ..=2.0 => ep,
        ..=10.0 => 2.0 + 0.1 * (ep - 2.0),
        _ => 2.8 + 0.001 * (ep - 10.0),
    }
}

fn zoltar(SpectrumCounts { ef, ep, nf, .. }: SpectrumCounts) -> f64 {
    divide(ef, ef + nf + ep + divide(10_000.0 * nf * ep, ef))
}
