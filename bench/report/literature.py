"""The works that Methods cites."""

from bench.report.document.blocks import cite

_WORKS = {
    "austin": "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related "
    "metrics for quantifying the calibration of logistic regression models. "
    "Stat Med 2019;38:4051-65.",
    "blanche": "Blanche P, et al. Estimating and comparing time-dependent areas under receiver "
    "operating characteristic curves for censored event times with competing risks. "
    "Stat Med 2013;32:5381-97.",
    "chawla": "Chawla NV, et al. SMOTE: synthetic minority over-sampling technique. "
    "J Artif Intell Res 2002;16:321-57.",
    "clopper": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in "
    "the case of the binomial. Biometrika 1934;26:404-13.",
    "collins": "Collins GS, et al. TRIPOD+AI statement: updated guidance for reporting clinical "
    "prediction models that use regression or machine learning methods. BMJ 2024;385:e078378.",
    "delong": "DeLong ER, et al. Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837-45.",
    "demsar": "Demšar J. Statistical comparisons of classifiers over multiple data sets. "
    "J Mach Learn Res 2006;7:1-30.",
    "dersimonian": "DerSimonian R, Laird N. Meta-analysis in clinical trials. "
    "Control Clin Trials 1986;7:177-88.",
    "fine": "Fine JP, Gray RJ. A proportional hazards model for the subdistribution of a competing "
    "risk. J Am Stat Assoc 1999;94:496-509.",
    "grambsch": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on "
    "weighted residuals. Biometrika 1994;81:515-26.",
    "harrell": "Harrell FE, et al. Multivariable prognostic models: issues in developing models, "
    "evaluating assumptions and adequacy, and measuring and reducing errors. "
    "Stat Med 1996;15:361-87.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. "
    "Scand J Stat 1979;6:65-70.",
    "hsu": "Hsu JC. Constrained simultaneous confidence intervals for multiple comparisons with "
    "the best. Ann Stat 1984;12:1136-44.",
    "ledell": "LeDell E, et al. Computationally efficient confidence intervals for "
    "cross-validated area under the ROC curve estimates. Electron J Stat 2015;9:1583-607.",
    "lei": "Lei J, et al. Distribution-free predictive inference for regression. "
    "J Am Stat Assoc 2018;113:1094-111.",
    "lundberg": "Lundberg SM, Lee SI. A unified approach to interpreting model predictions. "
    "Adv Neural Inf Process Syst 2017;30:4765-74.",
    "nadeau": "Nadeau C, Bengio Y. Inference for the generalization error. "
    "Mach Learn 2003;52:239-81.",
    "pedregosa": "Pedregosa F, et al. Scikit-learn: machine learning in Python. "
    "J Mach Learn Res 2011;12:2825-30.",
    "riley": "Riley RD, et al. Calculating the sample size required for developing a clinical "
    "prediction model. BMJ 2020;368:m441.",
    "tsamardinos": "Tsamardinos I, et al. Bootstrapping the out-of-sample predictions for "
    "efficient and accurate cross-validation. Mach Learn 2018;107:1895-922.",
    "uno": "Uno H, et al. On the C-statistics for evaluating overall adequacy of risk prediction "
    "procedures with censored survival data. Stat Med 2011;30:1105-17.",
    "van_buuren": "van Buuren S, Groothuis-Oudshoorn K. mice: multivariate imputation by chained "
    "equations in R. J Stat Softw 2011;45(3):1-67.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating "
    "prediction models. Med Decis Making 2006;26:565-74.",
    "wilson": "Wilson EB. Probable inference, the law of succession, and statistical inference. "
    "J Am Stat Assoc 1927;22:209-12.",
    "wolbers": "Wolbers M, et al. Prognostic models with competing risks: methods and application "
    "to coronary risk prediction. Epidemiology 2009;20:555-61.",
}
# By first author: text that becomes the work's number in the reference list.
CITE = {author: cite(work) for author, work in _WORKS.items()}
