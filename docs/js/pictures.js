// A chart as a picture that stands alone, with a title, a key and a foot.

import { forPlotly, plotlyAndTemplate } from "./charts.js";

/** @typedef {{title: string[], subtitle: string, foot: string[]}} Words The lists are of lines. */

/**
 * @param {HTMLElement} root Its colours are the picture's.
 * @param {{data: any[], layout: any}} figure
 * @param {Words} words
 * @param {"png" | "svg"} format
 * @returns {Promise<string>} A data address.
 */
export async function pictureOf(root, { data, layout }, { title, subtitle, foot }, format) {
  const [plotly, template] = await plotlyAndTemplate();
  const [t, b] = [59 + 25 * title.length, 68 + 17 * foot.length];
  const size = { width: 1000, height: 380 + t + b };
  const axis = (/** @type {any} */ given) => ({
    ...given,
    tickfont: { size: 13 },
    title: { ...given.title, font: { size: 14 }, standoff: 10 },
  });
  const names = data.map((trace) => trace.name);
  const picture = forPlotly(root, {
    data: data.map((trace, place) => ({
      ...trace,
      showlegend: Boolean(trace.name) && names.lastIndexOf(trace.name) === place,
    })),
    layout: {
      ...layout,
      ...size,
      template,
      xaxis: axis(layout.xaxis),
      yaxis: axis(layout.yaxis),
      paper_bgcolor: "var(--panel)",
      margin: { l: 96, r: 24, t, b, autoexpand: true },
      title: { font: { size: 19 }, subtitle: { text: subtitle }, x: 0.02, y: 1, pad: { t: 22 } },
      showlegend: true,
      legend: { font: { size: 13 } },
    },
  });
  const lines = (/** @type {string[]} */ texts) => forPlotly(root, texts).join("<br>");
  const place = { x: 0, y: 0, xanchor: "left", xshift: -77, yshift: -56, align: "left" };
  picture.layout.title.text = lines(title);
  picture.layout.annotations = [
    ...(picture.layout.annotations ?? []),
    { ...place, text: lines(foot), font: { size: 12 } },
  ];
  return plotly.toImage(picture, { format, scale: format === "png" ? 2 : 1, ...size });
}
