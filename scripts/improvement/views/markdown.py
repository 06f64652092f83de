from improvement.views.report import markdown as m

block, code, figures, prose, text = m._block, m._code, m._figures, m._prose, m._text
