"""Pictures that widgets share: one `Chart`, drawn as SVG or by Plotly; heads; seeds."""
