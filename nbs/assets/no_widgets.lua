-- Quarto takes any HTML output, even a table, for a widget, and loads RequireJS and jQuery from a CDN.
-- No page uses them, and without a network they raise an error.
function Meta(meta)
  meta["header-includes"] = (meta["header-includes"] or pandoc.List()):filter(function(blocks)
    return not pandoc.write(pandoc.Pandoc(blocks), "html"):find("define('jquery'", 1, true)
  end)
  return meta
end
