-- Changes only README.md, which nbdev-readme makes from nbs/index.ipynb.
if not quarto.doc.is_format("gfm") then return {} end

-- It lies one folder above the notebooks.
function Link(link)
  if link.target:find("^[%w_/]+%.ipynb") then link.target = "nbs/" .. link.target end
  return link
end

-- GitHub doesn't read Quarto's attribute for a picture's text.
function Image(image)
  return pandoc.Image(image.attributes["fig-alt"], image.src)
end
