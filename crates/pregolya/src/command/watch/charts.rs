//! Figures over time, drawn as SVG. No text of the user's goes in here.

use plotters::prelude::*;

const LINE: RGBColor = RGBColor(43, 108, 176);
const GRID: RGBColor = RGBColor(230, 234, 240);
const LABELS: RGBColor = RGBColor(93, 107, 122);

/// A number in a few characters.
pub(super) fn short(number: f64) -> String {
    let trimmed = |number: f64| {
        let text = format!("{number:.*}", (2.0 - number.abs().log10().floor()).clamp(0.0, 5.0) as usize);
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
    };
    match number.abs() {
        0.0 => "0".into(),
        1e-3..1e3 => trimmed(number),
        1e3..1e6 => trimmed(number / 1e3) + "k",
        1e6..1e9 => trimmed(number / 1e6) + "M",
        1e9..1e12 => trimmed(number / 1e9) + "G",
        _ => format!("{number:.1e}").replace(".0e", "e"),
    }
}

/// Values by seconds. Those that span many powers of ten get a logarithmic scale, on which convergence is a straight line.
pub(super) fn over_time(points: &[(f64, f64)]) -> Option<String> {
    let mut points: Vec<_> = points.iter().copied().filter(|point| point.1.abs() < 1e300).collect();
    let (start, end) = (points.first()?.0, points.last()?.0);
    let (least, most) =
        points.iter().fold((f64::MAX, f64::MIN), |(least, most), point| (least.min(point.1), most.max(point.1)));
    let least_positive = points.iter().map(|point| point.1).filter(|&value| value > 0.0).fold(f64::MAX, f64::min);
    let is_wide = least >= 0.0 && most / least_positive > 1e3;
    points.retain(|point| !is_wide || point.1 > 0.0);
    let scaled = |value: f64| if is_wide { value.log10() } else { value };
    let (low, high) = if is_wide {
        (scaled(least_positive).floor(), scaled(most).ceil())
    } else {
        (least.min(0.0) * 1.05, most.max(0.0) * 1.05)
    };

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (380, 190)).into_drawing_area();
    let mut builder = ChartBuilder::on(&area);
    builder.margin_top(8).margin_right(18).x_label_area_size(22).y_label_area_size(50);
    let mut chart =
        builder.build_cartesian_2d(start..end.max(start + 1e-5), low..if high > low { high } else { 1.0 }).ok()?;
    let (of_time, of_value) = (
        |seconds: &f64| match (seconds * 1e6).round() {
            micros if end < 0.1 => format!("{} ms", micros / 1e3),
            micros => format!("{} s", micros / 1e6),
        },
        |value: &f64| short(if is_wide { 10f64.powf(*value) } else { *value }),
    );
    let mut mesh = chart.configure_mesh();
    mesh.x_labels(5).y_labels(5).max_light_lines(0).bold_line_style(GRID).axis_style(GRID);
    mesh.label_style(("sans-serif", 14).into_font().color(&LABELS))
        .x_label_formatter(&of_time)
        .y_label_formatter(&of_value);
    mesh.draw().ok()?;
    let line =
        LineSeries::new(points.iter().map(|&(seconds, value)| (seconds, scaled(value))), LINE.filled().stroke_width(2));
    chart.draw_series(line.point_size(if points.len() < 20 { 2 } else { 0 })).ok()?;
    area.present().ok()?;
    drop((chart, area));
    Some(svg)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_keep_three_digits() {
        let shown = [0.0, 0.0125, 100.0, -1234.0, 2.5e7, 1e-9].map(super::short);
        assert_eq!(shown, ["0", "0.0125", "100", "-1.23k", "25M", "1e-9"]);
    }
}
