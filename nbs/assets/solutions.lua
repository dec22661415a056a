-- Folds everything from a heading "Solution" to the next heading: its words, code and
-- outputs. In a notebook the heading stays a heading, which Jupyter and Colab can fold.
function Pandoc(document)
  local blocks, open = pandoc.Blocks({}), false
  for _, block in ipairs(document.blocks) do
    local starts = block.t == "Header" and pandoc.utils.stringify(block) == "Solution"
    if block.t == "Header" and open then
      blocks:insert(pandoc.RawBlock("html", "</details>"))
      open = false
    end
    if starts then
      block = pandoc.RawBlock("html", '<details class="solution"><summary>Solution</summary>')
      open = true
    end
    blocks:insert(block)
  end
  if open then blocks:insert(pandoc.RawBlock("html", "</details>")) end
  document.blocks = blocks
  return document
end
